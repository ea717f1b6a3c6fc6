import fc from "fast-check";
import { expect, test } from "vitest";
import { isAmbiguousNumber, readNumber } from "./numbers.ts";

test.each([
  ["1,250", 1250],
  ["0,125", 0.125],
  ["1.250", 1.25],
  ["−.5", -0.5],
  ["-$5", -5],
  ["$-5", -5],
  [" 12,50 € ", 12.5],
  ["1e-3", 0.001],
])("%j is %f", (text, value) => {
  expect(readNumber(text)).toBe(value);
});

test.each(["", "$", "1$2", "1 2", "1,2,3", "1.2.3", "0x10", "NaN", "Infinity", "1e999", "--1", "5 kg"])(
  "%j is not a number",
  (text) => expect(readNumber(text)).toBeUndefined(),
);

test.each(["en-US", "de-DE", "fr-FR", "de-CH", "sv-SE"])("any amount comes back as %s writes it", (locale) => {
  const { format } = new Intl.NumberFormat(locale, { minimumFractionDigits: 2 });
  fc.assert(fc.property(fc.integer(), (cents) => readNumber(format(cents / 100)) === cents / 100));
});

test("only one comma or point before three digits is ambiguous", () => {
  expect(["1,250", "$12,500", "0,250", "1,25", "1,250,000"].filter(isAmbiguousNumber)).toEqual(["1,250", "$12,500"]);
  expect(["12.000", "0.250", "1.25", "1.250,5"].filter(isAmbiguousNumber)).toEqual(["12.000"]);
});
