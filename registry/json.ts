export const MAX_DEPTH = 64;
/** For what models, tools and agents send. Walking what is nested much deeper could overflow the stack. */
export const MAX_REPLY_DEPTH = 512;
/** Each level takes two characters, so a text of this length cannot be too deep. */
const LONGEST_SHALLOW = 2 * MAX_REPLY_DEPTH;

/** In a JSON Schema these must stay numbers, and rounding does them no harm. */
const BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];
/** An escape, a bound with its number, a quote, or a number. */
const PIECE = new RegExp(String.raw`\\.|"(?:${BOUNDS.join("|")})"\s*:\s*-?\d+|"|-?\d[\d.eE+-]*`, "g");

/** Whether this is a whole number that would come back from a double with other digits. */
export function losesDigits(written: string, key?: unknown): boolean {
  return /^-?\d{16,}$/.test(written) && String(Number(written)) !== written && !BOUNDS.includes(String(key));
}

/**
 * As `JSON.parse`, but a whole number that would lose digits is text. Rounded, a card or order number is another one:
 * a check would look for it in vain, and a tool would act on it.
 */
export function parseExactly(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (!/(?:^|[\s:,[-])\d{16}/.test(text)) return value;
  let isInString = false;
  const exact = text.replace(PIECE, (piece) => {
    if (piece === '"') isInString = !isInString;
    return !isInString && losesDigits(piece) ? `"${piece}"` : piece;
  });
  return exact.length === text.length ? value : JSON.parse(exact);
}

/** Undefined when the text is not JSON, or is nested too deeply. */
export function jsonIn(text: string, parse: (text: string) => unknown = parseExactly): unknown {
  const value = anyJsonIn(text, parse);
  return text.length > LONGEST_SHALLOW && isDeeperThan(value, MAX_REPLY_DEPTH) ? undefined : value;
}

export function isTooDeep(text: string): boolean {
  return text.length > LONGEST_SHALLOW && isDeeperThan(anyJsonIn(text, JSON.parse), MAX_REPLY_DEPTH);
}

export function isDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((inner) => isDeeperThan(inner, depth - 1));
}

function anyJsonIn(text: string, parse: (text: string) => unknown): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}
