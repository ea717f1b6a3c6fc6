import { Verdict } from "./verdict.ts";

const LAST_DIGITS = 1e-9;

/**
 * Whether two verdicts agree in decision, reasons and figures. Wording is left out, and the last digits of a figure,
 * so that a verdict outlives a change of phrase or of machine. Without `byName`, so are the slices.
 */
export function isSameVerdict(one: Verdict, other: Verdict, byName = true): boolean {
  const slices = byName ? {} : { classes: null, tags: null, metrics: null, labels: null };
  const essence = (verdict: Verdict): unknown =>
    Object.assign(Verdict.parse(verdict), slices, {
      reasons: verdict.reasons.map(({ code }) => code).sort(),
      partial: null,
    });
  return isAlike(essence(one), essence(other));
}

function isAlike(one: unknown, other: unknown): boolean {
  if (typeof one === "number" && typeof other === "number") return Math.abs(one - other) <= LAST_DIGITS;
  if (!(one instanceof Object && other instanceof Object)) return one === other;
  const keys = Object.keys(one);
  return (
    keys.length === Object.keys(other).length &&
    keys.every((key) => isAlike(Reflect.get(one, key), Reflect.get(other, key)))
  );
}
