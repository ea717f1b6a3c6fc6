import fc from "fast-check";
import { expect, test } from "vitest";
import { parseExactly } from "./json.ts";

const awkward = fc.string({
  unit: fc.constantFrom('"', "\\", "12345678901234567891", '"maximum":', "maximum", " ", "-"),
});

test("whatever JavaScript wrote is read as JSON.parse reads it", () => {
  const value = fc.oneof(fc.jsonValue(), fc.dictionary(awkward, fc.oneof(awkward, fc.double({ noNaN: true }))));
  fc.assert(
    fc.property(fc.array(value), (values) => {
      const text = JSON.stringify([...values, 2 ** 60]);
      expect(parseExactly(text)).toEqual(JSON.parse(text));
    }),
  );
});

test("a whole number keeps its digits, whatever text stands before it", () => {
  fc.assert(
    fc.property(awkward, fc.bigInt({ min: -(2n ** 90n), max: 2n ** 90n }), (before, number) => {
      const [, { id }] = parseExactly(`[${JSON.stringify(before)}, {"id": ${number}}]`);
      expect(String(id)).toBe(String(number));
    }),
  );
});

test("quantities and a schema's bounds stay numbers", () => {
  const text = '{"mass":6.022e23,"share":0.12345678901234567891,"maximum": 9223372036854775807}';
  expect(parseExactly(text)).toEqual(JSON.parse(text));
});
