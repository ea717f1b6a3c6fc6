import { expect, test } from "vitest";
import { Pace } from "./pace.ts";
import { nextPrompt, place, sequencesFor, shapeFor } from "./placement.ts";

const run = (start, length) => Array.from({ length }, (_, index) => start + index);
const prompt = (opening, own) => ({ tokens: [...run(opening, 100), ...run(own, 20)], fixed: 100 });
const free = (held = { tokens: [], fixed: 0 }) => ({ ...held, isFree: true });
const busy = (held) => ({ ...held, isFree: false });
const [A, B] = [1000, 2000];

test("a prompt goes where its opening is, or copies it from a busy sequence", () => {
  expect(place(prompt(A, 1), [free(), free(prompt(A, 50))])).toEqual({ seat: 1, source: 1 });
  expect(place(prompt(A, 1), [busy(prompt(A, 50)), free(), free()])).toEqual({ seat: 1, source: 0 });
});

test("the last copy of another bundle's opening is kept while there is another seat", () => {
  expect(place(prompt(A, 1), [free(prompt(B, 50)), free()]).seat).toBe(1);
  expect(place(prompt(A, 1), [free(prompt(B, 50)), busy(prompt(B, 80)), free()]).seat).toBe(0);
});

test("a repeat goes ahead, and a bundle does not for having its opening evaluated", () => {
  const seats = [free(prompt(A, 50))];
  expect(nextPrompt([prompt(B, 1), prompt(A, 1), prompt(A, 50)], seats)).toBe(2);
  expect(nextPrompt([prompt(B, 1), prompt(A, 1)], seats)).toBe(0);
});

test("a context is sized to the work, and gives up sequences before it gives up room", () => {
  const most = { sequences: 16, contextSize: 4096 };
  const upTo = (cells) => (shape) => shape.sequences * shape.contextSize <= cells;
  expect([1, 3, 40].map((calls) => sequencesFor(calls, 16))).toEqual([1, 4, 16]);
  expect(shapeFor(700, most, upTo(Infinity))).toEqual({ sequences: 16, contextSize: 1024 });
  expect(shapeFor(700, most, upTo(3500))).toEqual({ sequences: 3, contextSize: 1024 });
  expect(shapeFor(700, most, upTo(800))).toEqual({ sequences: 1, contextSize: 768 });
});

test("a step's pace comes only from steps like it, and one stall does not move it", () => {
  const pace = new Pace();
  const kind = { sampler: "plain", position: 600 };
  for (const elapsedMs of [20, 900]) pace.record(kind, elapsedMs);
  expect(pace.stepMs(kind)).toBeUndefined();
  pace.record(kind, 21);
  const kinds = [kind, { ...kind, position: 3000 }, { ...kind, sampler: "grammar" }];
  expect(kinds.map((one) => pace.stepMs(one))).toEqual([21, undefined, undefined]);
});
