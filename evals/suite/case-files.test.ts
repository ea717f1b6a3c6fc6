import { expect, test } from "vitest";
import { workingTree } from "../../registry/files/source.ts";
import { project } from "../../testing/project.ts";
import { caseRows, Reserved } from "./case-files.ts";

async function read(files, patterns, columns = {}) {
  const { folder } = project(files);
  const rows = [];
  for await (const { fields } of caseRows({ source: workingTree(folder), folder }, patterns, columns))
    rows.push(fields);
  return rows;
}

test("names and globs give each file once, in order, without blank rows", async () => {
  const files = { "c/b.csv": "q\n2\n", "c/a.jsonl": [{ q: "1" }, { q: " " }], "[v2].yaml": [{ q: "3" }] };
  expect(await read(files, ["c/*", "c/b.csv", "[v2].yaml"])).toEqual([{ q: "1" }, { q: "2" }, { q: "3" }]);
});

test("reserved and renamed headers match in any case and spacing", async () => {
  const files = { "a.csv": "ID,Topic,Expected_Answer,Q\n1,x,y,z\n" };
  const rows = await read(files, ["a.csv"], { class: "topic", expected: "Expected answer" });
  expect(rows).toEqual([{ id: "1", class: "x", expected: "y", Q: "z" }]);
});

test("a table gives reserved lists as text", () => {
  const row = { id: 7, class: " ", tags: "a, b|c", checks: '[{"type":"is-json"}]', mocks: "" };
  expect(Reserved.parse(row)).toEqual({ id: "7", tags: ["a", "b", "c"], checks: [{ type: "is-json" }] });
  expect(Reserved.safeParse({ checks: "[{oops" }).success).toBe(false);
});

test.each([
  ["a glob that matches nothing", { "a.csv": "q\n1" }, ["a.csv", "*.tsv"], {}, '"*.tsv" matches no file'],
  ["one empty file among others", { "a.csv": "q\n1", "b.csv": "q\n" }, ["*.csv"], {}, "b.csv has no cases"],
  ["a misspelt column", { "a.csv": "Topic\n1" }, ["a.csv"], { class: "Topik" }, 'Did you mean "Topic"?'],
  ["a rename onto a field", { "a.csv": "Topic,class\n1,2" }, ["a.csv"], { class: "Topic" }, "already a field"],
  ["two spellings of one header", { "a.csv": "ID,Id\n1,2" }, ["a.csv"], {}, 'could each be "id"'],
])("%s is refused", async (_fault, files, patterns, columns, message) => {
  await expect(read(files, patterns, columns)).rejects.toThrow(message);
});
