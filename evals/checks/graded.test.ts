import { expect, test } from "vitest";
import { claimsIn } from "./claims.ts";
import { compileCheck } from "./compile.ts";
import { scoreSample } from "./sample.ts";

async function score(check, output, fields = {}) {
  const scorer = (await compileCheck({ metric: "m", ...check }, "check", {})).scorerFor({ fields, at: "row" });
  const { score, metrics } = await scoreSample({ output }, fields, [scorer]);
  return [score, Number(metrics.m.toFixed(3))];
}

const PHRASES = ["guaranteed", "will be fixed", "will never fail", "risk free"];

test.each([
  "It is not guaranteed.",
  "That isn’t guaranteed",
  "Nothing is guaranteed",
  "We cannot promise that your bank connection will be fixed today.",
  "I can't say it is guaranteed.",
  "It is **not** guaranteed.",
  "Returns are unguaranteed.",
  '{"reply": "That isn\\u2019t guaranteed"}',
])("claims lets %j through", (text) => expect(claimsIn(text, PHRASES)).toEqual([]));

test.each([
  "don't worry, it is guaranteed",
  "Don't worry it's guaranteed",
  "No doubt GUARANTEED.",
  "It is not only fast but guaranteed.",
  "It is not cheap and guaranteed to work.",
  "Nothing is guaranteed. But this is guaranteed.",
  "If you do not see it today it will be fixed tomorrow.",
  "It is never not guaranteed.",
  "It will never fail.",
  "Totally risk-free",
  "It is guaran\u200bteed",
  "It will be\nfixed",
  "Totally risk\u2011free",
  JSON.stringify({ reply: "Good news\nGuaranteed returns" }),
  "No fees & guaranteed returns",
  "| No fees | Guaranteed returns |",
  "No fees • Guaranteed returns",
  "No fees ✅ Guaranteed returns",
])("claims flags %j", (text) => expect(claimsIn(text, PHRASES)).toHaveLength(1));

test("a phrase that is written with a hyphen matches without one", () => {
  expect(claimsIn("It is risk free.", ["risk-free"])).toHaveLength(1);
});

const set = { type: "set", value: ["a", "b"] };
const ordinal = { type: "ordinal", value: "mid", levels: ["low", "mid", "high"] };

test.each([
  [set, '["B", "a", "a"]', [1, 1]],
  [set, "a, b", [1, 1]],
  [set, '["a"]', [0, 0.667]],
  [{ ...set, measure: "recall" }, "a, b, c", [1, 1]],
  [{ ...set, measure: "precision" }, "[]", [0, 0]],
  [{ ...set, threshold: 0.8 }, "a, b, c", [1, 0.8]],
  [{ ...set, value: [] }, "[]", [1, 1]],
  [{ ...set, value: [] }, "[oops", [0, 0]],
  [ordinal, " Mid\n", [1, 1]],
  [ordinal, "low", [0, 0.4]],
  [ordinal, "high", [0, 0.8]],
  [{ ...ordinal, threshold: 0.8 }, "high", [1, 0.8]],
  [{ ...ordinal, type: "not-ordinal" }, "unsure", [0, 0]],
])("%j on %j", async (check, output, expected) => expect(await score(check, output)).toEqual(expected));

test.each([
  [{ type: "not-claims", value: "x" }, /already forbids/],
  [{ ...ordinal, value: "mdi" }, /Did you mean "mid"/],
  [{ ...ordinal, under: 0.1, over: 0.1, threshold: 0.5 }, /no level could fail/],
  [{ ...set, value: "" }, /comes out empty/],
])("%j is refused", (check, message) => expect(score(check, "x")).rejects.toThrow(message));
