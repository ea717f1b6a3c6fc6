import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { project } from "../testing/project.ts";
import { Bundle } from "./bundle.ts";
import { workingTree } from "./files/source.ts";
import { readBundle } from "./read-bundle.ts";

const schema = (...names) => ({ type: "object", properties: Object.fromEntries(names.map((name) => [name, {}])) });
const BUNDLE = {
  model: { provider: "fixture", module: "agent.ts" },
  system: "Be brief.\nBe kind.\n",
  prompt: "Q: {{ question }}",
  params: { temperature: 0, maxTokens: 9 },
  output: schema("reason", "answer"),
  inputs: ["a", "b"],
  files: ["data/*"],
};
const FILES = {
  "agent.ts": 'import { reply } from "./lib/reply.js";\nexport default () => reply;\n',
  "lib/reply.ts": 'import words from "../words.json";\nexport const reply: string = words[0];\n',
  "words.json": '["hello"]\n',
  "data/table.txt": "1",
};

/** Each call reads from a new folder, so every comparison also shows that the checkout's location does not count. */
function read(keys = {}, files = {}) {
  const { folder } = project({ "bundle.yaml": { ...BUNDLE, ...keys }, ...FILES, ...files });
  return readBundle(workingTree(folder), join(folder, "bundle.yaml"));
}
const digest = async (...changes) => (await read(...changes)).digest;
const windows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;

test("YAML's style, comments, key order and line endings do not count", async () => {
  const expected = await digest();
  const style = fc.record({
    indent: fc.integer({ min: 2, max: 6 }),
    collectionStyle: fc.constantFrom("block", "flow"),
    defaultStringType: fc.constantFrom("PLAIN", "QUOTE_DOUBLE", "QUOTE_SINGLE"),
  });
  const order = fc.shuffledSubarray(Object.entries(BUNDLE), { minLength: Object.keys(BUNDLE).length });
  const saved = fc.asyncProperty(style, order, fc.boolean(), async (options, entries, crlf) => {
    const text = `# A comment\n${stringify(Object.fromEntries(entries), options)}`;
    expect(await digest({}, { "bundle.yaml": crlf ? windows(text) : text })).toBe(expected);
  });
  await fc.assert(saved, { numRuns: 25 });
});

test.each([
  ["text in a file", { system: { file: "s.md" } }, { "s.md": windows(BUNDLE.system) }],
  ["a schema in a file", { output: { file: "o.json" } }, { "o.json": BUNDLE.output }],
  ["code with CRLF", {}, { "agent.ts": windows(FILES["agent.ts"]) }],
  ["another spelling of a path", { model: { provider: "fixture", module: "./lib/../agent.ts" } }, {}],
  ["the order of params and inputs", { params: { maxTokens: 9, temperature: 0 }, inputs: ["b", "a", "a"] }, {}],
  ["a description", { description: "Shorter" }, {}],
  ["a default that is spelt out", { limits: {}, deterministic: true }, {}],
  ["a file that nothing names", {}, { "lib/other.ts": "" }],
])("%s does not count", async (_change, keys, files) => {
  expect(await digest(keys, files)).toBe(await digest());
});

test("each thing that decides behaviour gives a digest of its own", async () => {
  const hosted = { provider: "openai", name: "a", baseUrl: "http://127.0.0.1/v1" };
  const recorded = { model: { provider: "fixture", file: "r.jsonl" } };
  const [one, two] = ["1", "2"].map((reply) => ({ when: {}, reply }));
  const params = [{ temperature: 0.1 }, { temperature: undefined }, { seed: 0 }, { seed: null }, { extra: { k: 1 } }];
  const models = [{}, { name: "b" }, { baseUrl: "http://127.0.0.1/v2" }, { headers: { "x-route": "b" } }];
  const changes = [
    [{}],
    [{ system: BUNDLE.system.trim() }],
    [{ prompt: `${BUNDLE.prompt} ` }],
    [{ output: schema("answer", "reason") }],
    [{ inputs: ["a"] }],
    [{ limits: { timeoutMs: 5 } }],
    [{ deterministic: false }],
    ...params.map((change) => [{ params: { ...BUNDLE.params, ...change } }]),
    ...models.map((change) => [{ model: { ...hosted, ...change } }]),
    ...Object.entries(FILES).map(([name, text]) => [{}, { [name]: `${text} ` }]),
    [{}, { "data/more.txt": "" }],
    ...[[one], [one, two], [two, one]].map((answers) => [recorded, { "r.jsonl": answers }]),
  ];
  const digests = await Promise.all(changes.map((change) => digest(...change)));
  expect(changes.filter((_change, index) => digests.indexOf(digests[index]) !== index)).toEqual([]);
});

test("recorded answers are the same in any format", async () => {
  const answers = [{ when: { question: "a" }, reply: "b" }];
  const from = (file) => digest({ model: { provider: "fixture", file } }, { [file]: answers });
  expect(await from("r.yaml")).toBe(await from("r.jsonl"));
});

test("the stored objects hold the whole bundle", async () => {
  const packed = await read();
  const stored = new Map(packed.objects.map((object) => [object.digest, object.body.toString()]));
  const { code } = Bundle.parse(JSON.parse(stored.get(packed.digest)));
  expect(Object.fromEntries(Object.entries(code).map(([path, name]) => [path, stored.get(name)]))).toEqual(FILES);
});

const answering = { model: { provider: "fixture", file: "r.jsonl" } };
test.each([
  ["a misspelt key", { promt: "x" }, {}, 'Did you mean "prompt"?'],
  ["a prompt that reads the answer", { prompt: "{% if Expected %}x{% endif %}" }, {}, "for checks alone"],
  ["an input that is the answer", { inputs: ["expected"] }, {}, "for checks alone"],
  ["a setting that the provider lacks", { model: { provider: "anthropic", name: "a" } }, {}, "params.temperature"],
  ["a missing text file", { system: { file: "s.md" } }, {}, "s.md does not exist"],
  ["a glob that matches nothing", { files: ["none/*"] }, {}, "matches no file"],
  ["a missing import", {}, { "agent.ts": 'import "./gone.js";' }, 'agent.ts:1: it imports "./gone.js"'],
  ["an absolute import", {}, { "agent.ts": 'import "/lib/x.js";' }, "by a relative path"],
  ["no recorded answers", answering, { "r.jsonl": "" }, "has no recorded answers"],
  ["an answer to an unseen field", answering, { "r.jsonl": [{ when: { id: 1 }, reply: "" }] }, "does not see"],
])("%s is refused", async (_fault, keys, files, message) => {
  await expect(read(keys, files)).rejects.toThrow(message);
});
