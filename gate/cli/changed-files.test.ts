import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { quiz, recorded } from "../../testing/library.ts";

const textOf = ({ folder }, name) => readFileSync(join(folder, name), "utf8");

const OWN = '{"id": "own", "2": 1.10, "1": [12345678901234567890, 1e999, NaN], "q": "caf\\u00e9"}';
const pinned = (marks) => `{ "ID": "p", "order": 12345678901234567890, "mocks": {"gateReview": 1.0}, ${marks} }`;
const saved = (marks) => `\ufeff\r\n${OWN}\r\n \r\n{"id": ""}\r\n${pinned(marks)}`;

test("a review changes its two fields, and no other character", async () => {
  const app = quiz(1, { "r.jsonl": saved('"GateReview": "Pending"') });
  const result = await app.json("review", "r.jsonl", "p", "--as", "confirmed", "--note", '$& "ok"');
  expect(result).toMatchObject({ exit: 0, changed: ["p"] });
  expect(textOf(app, "r.jsonl")).toBe(`${saved('"GateReview": "confirmed","gateNote":"$& \\"ok\\""')}\r\n`);
});

test("a pin adds a line, with the file's own line ending", async () => {
  const before = saved('"gateReview": "pending"');
  const app = quiz(1, { ...recorded("a", ["no"]), "r.jsonl": before });
  await app.json("evaluate", "a.yaml");
  expect(await app.json("pin", "v1", "--to", "r.jsonl")).toMatchObject({ exit: 0, added: [expect.any(String)] });
  const after = textOf(app, "r.jsonl");
  expect(after.slice(0, before.length)).toBe(before);
  expect(after.slice(before.length)).toMatch(/^\r\n\{"id":"pin-.*\}\r\n$/);
});

test("recording keeps every decision, even two with one key", async () => {
  const decision = (note) => `{"key": "${"0".repeat(32)}", "verdict": "pass", "evidence": "", "note": ${note}}\r\n`;
  const before = decision("1.10") + decision('"from the other branch"');
  const app = quiz(1, {
    "judge.yaml": {
      type: "judge",
      model: { provider: "fixture", file: "j.jsonl" },
      rubric: "Fine?",
      decisions: "d.jsonl",
    },
    "j.jsonl": [{ when: {}, reply: { evidence: "", reason: "", verdict: "pass" } }],
    "labels.csv": "output,label\na,pass\nb,fail\n",
    "d.jsonl": before,
  });
  expect(await app.json("calibrate", "labels.csv", "--check", "judge.yaml", "--record")).toMatchObject({ calls: 2 });
  expect(textOf(app, "d.jsonl").slice(0, before.length)).toBe(before);
  expect(textOf(app, "d.jsonl").trim().split("\r\n")).toHaveLength(4);
});

test.skipIf(process.platform === "win32")("a link stays a link, and a private file stays private", async () => {
  const app = quiz(1, { "shared/r.jsonl": pinned('"gateReview": "pending"') });
  const [file, link] = [join(app.folder, "shared/r.jsonl"), join(app.folder, "r.jsonl")];
  chmodSync(file, 0o600);
  symlinkSync(file, link);
  await app.json("review", "r.jsonl", "--all", "--as", "confirmed");
  expect(textOf(app, "shared/r.jsonl")).toContain("confirmed");
  expect([lstatSync(link).isSymbolicLink(), statSync(file).mode & 0o777]).toEqual([true, 0o600]);
});
