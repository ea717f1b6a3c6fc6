import fc from "fast-check";
import { expect, test } from "vitest";
import { withField } from "./json-text.ts";

test("setting a field in any object's text is setting it in the object", () => {
  const row = fc.dictionary(fc.constantFrom("a", "note", '"note":', "}"), fc.jsonValue());
  const sets = fc.property(row, fc.jsonValue(), fc.constantFrom(0, 1), (fields, note, indent) => {
    const text = withField(`${JSON.stringify(fields, null, indent)}\r\n`, "note", note);
    expect(JSON.parse(text)).toEqual(JSON.parse(JSON.stringify({ ...fields, note })));
  });
  fc.assert(sets);
});
