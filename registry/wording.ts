import { closest, distance } from "fastest-levenshtein";

const UNSEEN = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]|(?! )\p{Zs}/gu;
const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Spells out control and invisible characters, so that text can neither hide from a reader nor steer a terminal. */
export function visible(text: string): string {
  return text.replace(UNSEEN, (char) => SHORT_ESCAPES[char] ?? `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

/** As `visible`, but line breaks stay. */
export function visibleLines(text: string): string {
  return text.split("\n").map(visible).join("\n");
}

/** The result is a copy: a V8 slice would keep all of a long text in memory. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : structuredClone(`${text.slice(0, length - 1)}…`);
}

export function quote(text: string, length = 80): string {
  return `"${visible(clip(text, length))}"`;
}

/** A whole number with commas. `toLocaleString` would load the locale data, which slows a short command. */
export function grouped(amount: number): string {
  return Number.isSafeInteger(amount)
    ? String(amount).replace(/\B(?=(\d{3})+$)/g, ",")
    : amount.toLocaleString("en-US");
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${grouped(amount)} ${amount === 1 ? noun : plural}`;
}

export function megabytes(bytes: number): string {
  return `${grouped(Math.ceil(bytes / 1e6))} MB`;
}

export function listSome(names: readonly string[], most = 5): string {
  const shown = names.slice(0, most).map((name) => visible(clip(name, 60)));
  return names.length > most ? `${shown.join(", ")} and ${names.length - most} more` : shown.join(", ");
}

export function nearMatch(
  name: string,
  choices: readonly string[],
  mostEdits = Math.max(2, name.length / 3),
): string | undefined {
  if (choices.length === 0) return undefined;
  const near = choices.find((choice) => choice.toLowerCase() === name.toLowerCase()) ?? closest(name, choices);
  return distance(name.toLowerCase(), near.toLowerCase()) <= mostEdits ? near : undefined;
}

/** A sentence that offers the near match for a misspelt name, or else the choices. */
export function suggest(name: string, known: Iterable<string>): string {
  const choices = [...known];
  const near = nearMatch(name, choices);
  if (near !== undefined) return `Did you mean ${quote(near)}?`;
  return choices.length === 0 ? "There are none." : `Known: ${listSome(choices, 12)}.`;
}

/** The prefix by which people name a digest. */
export function abbreviate(digest: string): string {
  return digest.replace("sha256:", "").slice(0, 12);
}
