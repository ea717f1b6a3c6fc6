import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { readRows } from "./rows.ts";

/** Reads `content` as a file that arrives `chunkBytes` at a time. */
async function read(name, content, chunkBytes = 65_536) {
  const bytes = Buffer.from(content);
  async function* open() {
    for (let at = 0; at < bytes.length; at += chunkBytes) yield bytes.subarray(at, at + chunkBytes);
  }
  const rows = [];
  for await (const row of await readRows({ name: (path) => path, open }, name)) rows.push(row);
  return rows;
}
const fieldsIn = async (...file) => (await read(...file)).map(({ fields }) => fields);

const piece = fc.constantFrom(...'ab1é日😀 ,;|\t\n"\\#:', "{{ x }}", "007", "null");
const cell = fc.string({ unit: piece });
const rowsOf = (value) => fc.array(fc.record({ id: fc.nat().map(String), q: value, a: value }), { minLength: 1 });
const plain = (value) => JSON.parse(JSON.stringify(value));
const table = (separator) => (rows) =>
  [["id", "q", "a"], ...rows.map(Object.values)]
    .map((cells) => cells.map((text) => (/[",;|\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text)))
    .map((cells) => `${cells.join(separator)}\n`)
    .join("");

test.each([
  ["commas.csv", cell, table(",")],
  ["semicolons.csv", cell, table(";")],
  ["a.tsv", cell, table("\t")],
  ["a.jsonl", fc.oneof(cell, fc.jsonValue()), (rows) => rows.map((row) => JSON.stringify(row)).join("\n")],
  ["a.json", fc.oneof(cell, fc.jsonValue()), (rows) => JSON.stringify(rows, null, 2)],
  ["a.yaml", fc.oneof(cell, fc.integer(), fc.array(cell)), (rows) => stringify(rows, { blockQuote: false })],
])("any rows come back from %s, with or without a byte-order mark and CRLF", async (name, value, write) => {
  const saved = fc.asyncProperty(
    rowsOf(value),
    fc.boolean(),
    fc.integer({ min: 1, max: 99 }),
    async (rows, windows, size) => {
      const text = windows ? `\ufeff${write(rows).replaceAll("\n", "\r\n")}` : write(rows);
      expect(plain(await fieldsIn(name, text, size))).toEqual(plain(rows));
    },
  );
  await fc.assert(saved);
});

test("a table longer than the sample that its layout comes from is read whole", async () => {
  const rows = Array.from({ length: 4000 }, (_, id) => ({ id: String(id), q: 'é"\n'.repeat(20), a: "x" }));
  expect(await fieldsIn("a.csv", table(",")(rows))).toEqual(rows);
});

test("of two exports in one file, no row is lost without a word", async () => {
  const exported = fc.record({
    names: fc.shuffledSubarray(["id", "name", "ok", "Test case", "class", "when"], { minLength: 2 }),
    filler: fc.constantFrom("0", "false", "two words", "2027-01-02"),
    length: fc.integer({ min: 1, max: 6 }),
    separator: fc.constantFrom(",", ";", "\t", "|"),
  });
  const lines = ({ names, filler, length, separator }, part) =>
    [names, ...Array.from({ length }, (_, row) => names.map((_, column) => (column ? filler : `r${part}${row}`)))]
      .map((cells) => `${cells.join(separator)}\n`)
      .join("");
  const joined = fc.asyncProperty(fc.tuple(exported, exported), fc.constantFrom("", "\n"), async (parts, gap) => {
    const text = parts.map(lines).join(gap);
    const found = await fieldsIn("a.csv", text).catch((error) => error);
    if (found instanceof Error) expect(found).toMatchObject({ blame: "input" });
    else expect(JSON.stringify(found).match(/r\d\d/g)).toEqual(text.match(/r\d\d/g));
  });
  await fc.assert(joined, { numRuns: 1000 });
});

test.each([
  ["a title", "a.csv", "Export of March\n\nid,q\n1,x\n2,y\n"],
  ["Excel's separator line", "a.csv", "sep=;\nid;q\n1;x\n2;y\n"],
  ["padding", "a.csv", "id, q\n1, x\n2, y\n"],
  ["empty rows and columns", "a.csv", "id,q,,\n1,x,,\n,,,\n\n2,y,,\n"],
  ["a repeated header", "a.csv", "id,q\n1,x\nid,q\n2,y"],
  ["tabs under another name", "A.CSV", "id\tq\n1\tx\n2\ty\n"],
  ["two files joined", "a.jsonl", '{"id":"1","q":"x"}\n\n\ufeff{"id":"2","q":"y"}\n'],
  ["JSON lines under another name", "a.json", '{"id":"1","q":"x"}\n{"id":"2","q":"y"}\n'],
  ["a list under cases", "a.json", '{"cases":[{"id":"1","q":"x"},{"id":"2","q":"y"}]}'],
  ["anchors", "a.yml", 'cases:\n  - &one { id: "1", q: x }\n  - { <<: *one, id: "2", q: y }\n'],
])("%s changes nothing", async (_form, name, text) => {
  expect(await fieldsIn(name, text)).toEqual([
    { id: "1", q: "x" },
    { id: "2", q: "y" },
  ]);
});

test.each([
  ["a.tsv", 'id\tq\n1\t"Hi" she said\n', '"Hi" she said'],
  ["a.csv", 'id,q\n1,a 5" disk\n', 'a 5" disk'],
  ["a.csv", "q\nRed; or blue?\n", "Red; or blue?"],
  ["a.yaml", "- q: 007", "007"],
  ["a.yaml", "- q: 1.10", "1.10"],
  ["a.yaml", "- q: 12345678901234567890", "12345678901234567890"],
  ["a.yaml", "- q: no", "no"],
])("%s keeps what was typed in %j", async (name, text, typed) => {
  expect((await fieldsIn(name, text))[0].q).toBe(typed);
});

test.each([
  ["a.csv", 'id,q\n1,"two\nlines"\n\n2,y\n', ["a.csv:2", "a.csv:5"]],
  ["a.jsonl", '\n{"id":1}\n{}\n{"id":2}', ["a.jsonl:2", "a.jsonl:4"]],
  ["a.yaml", "# cases\n- id: 1\n  q: x\n- id: 2\n", ["a.yaml:2", "a.yaml:4"]],
])("a row of %s knows its line", async (name, text, places) => {
  expect((await read(name, text)).map(({ at }) => at)).toEqual(places);
});

test.each([
  ["a.csv", "id,q\n1,x\n2,y,z\n3,x\n", "a.csv:3: the row has 3 cells"],
  ["a.csv", "id,q\n1,x\n2\n3,x\n", "a.csv:3: the row has 1 cell"],
  ["a.csv", 'id,q\n1,x\n2,"y\n3,z\n', "a.csv:3: a quote opens here"],
  ["a.csv", 'id,q\n1,x\n2,"y\n3,z\n4,"w"\n', "a.csv:3: a quote opens here"],
  ["a.tsv", 'id\tq\n1\t"y\n2\ta 5" disk\n', "a.tsv:2: a quote opens here"],
  ["a.csv", "id,q,q\n1,x,y\n", 'the header names "q" twice'],
  ["a.csv", Buffer.from("id,q\n1,café\n", "latin1"), "a.csv is not UTF-8"],
  ["a.csv", Buffer.from("\ufeffid,q\n", "utf16le"), "a.csv is not UTF-8"],
  ["a.jsonl", '{}\n{"id":\n', "a.jsonl:2: not valid JSON"],
  ["a.jsonl", '{}\n"text"\n', "a.jsonl:2: a row must be an object"],
  ["a.jsonl", "[\n{}\n]\n", "Name the file .json"],
  ["a.jsonl", `{"q":${"[".repeat(70)}${"]".repeat(70)}}`, "nested over 64 levels"],
  ["a.json", '[\n  { "id": 1 },\n  { "id": None },\n  { "id": 3 }\n]', "a.json:3: not valid JSON"],
  ["a.json", '{"cases":[{}],"checks":[]}', "must hold a list of rows"],
  ["a.yaml", "- id: 1\n  id: 2\n", "a.yaml:2: not valid YAML"],
  ["a.yaml", "- id: 1\n---\n- id: 2\n", "a.yaml:2: not valid YAML"],
  ["a.yaml", "- q: {{ expected }}\n", "needs quotes"],
  ["a.xlsx", "", "the name must end in"],
])("bad file %# is refused with its place and cause", async (name, content, message) => {
  await expect(read(name, content)).rejects.toMatchObject({
    blame: "input",
    message: expect.stringContaining(message),
  });
});
