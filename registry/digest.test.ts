import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalJson, digestOf, jsonObject } from "./digest.ts";

function reversed(value) {
  if (Array.isArray(value)) return value.map(reversed);
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).reverse();
  return Object.fromEntries(entries.map(([key, inner]) => [key, reversed(inner)]));
}

test("a digest is SHA-256", () => {
  expect(digestOf("abc")).toBe("sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
});

test("the canonical form is fixed, since stored digests depend on it", () => {
  expect(canonicalJson({ b: [2, 1], é: 1.5, a: { z: null, B: undefined }, Z: "" })).toBe(
    '{"Z":"","a":{"z":null},"b":[2,1],"é":1.5}',
  );
});

test("the order of keys does not count, at any depth", () => {
  fc.assert(fc.property(fc.jsonValue(), (value) => jsonObject(value).digest === jsonObject(reversed(value)).digest));
});

test("any value comes back whole from its stored bytes", () => {
  const kept = (value) => {
    expect(JSON.parse(jsonObject(value).body)).toEqual(JSON.parse(JSON.stringify(value)));
  };
  fc.assert(fc.property(fc.jsonValue(), kept), { examples: [["\ud800\0"], [JSON.parse('{"__proto__":1}')]] });
});
