import { quote } from "../registry/wording.ts";

const PLAIN = /^(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const COMMA_GROUPS = /^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/;
const DECIMAL_COMMA = /^(\d+|[1-9]\d{0,2}(\.\d{3})+),\d+$/;

/**
 * Reads text that is one number, with any currency sign or thousands separators. A point is a decimal point. A comma
 * before groups of three digits separates thousands, and any other comma is a decimal comma.
 */
export function readNumber(text: string): number | undefined {
  const bare = text
    .trim()
    .replace(/(?<=^[-−+]?)\p{Sc}\s*|\p{Sc}$/u, "")
    .replace(/(?<=\d)[\p{Zs}'’](?=\d{3}(?!\d))/gu, "")
    .trim();
  const sign = /^[-−]/.test(bare) ? -1 : 1;
  const digits = bare.replace(/^[-−+]/, "");
  let plain = digits;
  if (COMMA_GROUPS.test(digits)) plain = digits.replaceAll(",", "");
  else if (DECIMAL_COMMA.test(digits)) plain = digits.replaceAll(".", "").replace(",", ".");
  const value = PLAIN.test(plain) ? sign * Number(plain) : Number.NaN;
  return Number.isFinite(value) ? value : undefined;
}

/** Whether a file that may use decimal commas leaves this number open: `1,250` or `1.250`. */
export function isAmbiguousNumber(text: string): boolean {
  return /^[^\d.,]*[1-9]\d{0,2}[,.]\d{3}\D*$/.test(text);
}

export function ambiguityOf(text: string): string {
  const advice = "Write it with no thousands separator, and with more or fewer than three decimals.";
  return `the ${text.includes(",") ? "comma" : "point"} in ${quote(text)} could mark decimals or thousands. ${advice}`;
}
