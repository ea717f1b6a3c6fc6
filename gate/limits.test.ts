import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MB } from "../registry/files/text.ts";
import { call, commandAgent, object, PAY, PUPPET, steps, tryOut } from "../testing/agents.ts";
import { servingBundle } from "../testing/gateway.ts";
import { asking, open, quiz, recorded } from "../testing/library.ts";
import { chatServer, completion, localServer } from "../testing/server.ts";

const nested = (depth) => `${"[".repeat(depth)}${"]".repeat(depth)}`;
const FIXTURE = { provider: "fixture", file: "a.jsonl" };
const [SLOW, NEAR_MATCH] = ["^(a+)+$", `${"a".repeat(60)}!`];
const bomb = Array.from({ length: 12 }, (_, n) => `l${n + 1}: &l${n + 1} [${Array(9).fill(`*l${n}`)}]`);

/** `sizes` are of files that are made that large without being written. */
async function refusal(files, config = {}, sizes = {}) {
  const app = quiz(1, { ...recorded("a", [NEAR_MATCH]), ...files }, config);
  for (const [name, bytes] of Object.entries(sizes)) truncateSync(join(app.folder, name), bytes);
  const error = await (await open(app)).evaluate("a.yaml").catch((thrown) => thrown);
  expect(error).toMatchObject({ blame: "input" });
  expect(error.message.length).toBeLessThan(500);
  return error.message;
}

test.each([
  ["cases.jsonl", '{"question": "', '"}\n'],
  ["cases.csv", "question,expected\n", ",yes\n"],
  ["cases.tsv", "question\texpected\n", "\tyes\n"],
])("a row of %s over 16 MB is refused", async (cases, head, tail) => {
  expect(await refusal({ [cases]: head + "é".repeat(8 * MB + 10) + tail }, { cases })).toMatch(/cases\..*16 MB/);
});

test.each([
  ["cases.json", 128, {}, { cases: "cases.json" }],
  ["cases.yaml", 16, {}, { cases: "cases.yaml" }],
  ["system.md", 16, { "a.yaml": asking(FIXTURE, { system: { file: "system.md" } }) }, {}],
  ["data.bin", 64, { "a.yaml": asking(FIXTURE, { files: ["data.bin"] }) }, {}],
])("%s over %i MB is refused", async (name, most, files, config) => {
  const message = await refusal({ [name]: "[]", ...files }, config, { [name]: most * MB + 1 });
  expect(message).toMatch(new RegExp(`${name}.* ${most} MB`));
});

test.each(["jsonl", "json", "yaml"].flatMap((kind) => [70, 20_000].map((depth) => [kind, depth])))(
  "a row of %s nested %i deep is refused",
  async (kind, depth) => {
    const row = `{"question": "q0", "expected": "yes", "deep": ${nested(depth)}}`;
    const cases = `cases.${kind}`;
    expect(await refusal({ [cases]: kind === "jsonl" ? row : `[${row}]` }, { cases })).toMatch(/cases\..*64 levels/);
  },
);

test("JSON in a cell is held to the same depth", async () => {
  const files = { "cases.csv": `question,expected,mocks\nq0,yes,"{""a"":${nested(70)}}"` };
  expect(await refusal(files, { cases: "cases.csv" })).toMatch(/cases\.csv:2.*64 levels/);
});

test.each([
  ["expand without end", ["l0: &l0 [x]", ...bomb].join("\n"), /a\.yaml.*10,?000/],
  ["hold themselves", "model: &loop [*loop]", /a\.yaml.*64 levels/],
])("YAML aliases that %s are refused", async (_name, text, message) => {
  expect(await refusal({ "a.yaml": text })).toMatch(message);
});

test.each([
  ["plain", "{{ question }}".repeat(40), /32 MB/],
  ["looping", "{% for n in (1..40) %}{{ question }}{% endfor %}", /32 MB/],
  [
    "endless",
    "{% assign all = (1..9000) %}{% for a in all %}{% for b in all %}{% endfor %}{% endfor %}{{ question }}",
    /limit of 2 s/,
  ],
])("a template that goes too far is refused: %s", async (_name, prompt, message) => {
  const files = {
    "a.yaml": { model: FIXTURE, prompt },
    "cases.jsonl": [{ question: "x".repeat(MB), expected: "yes" }],
  };
  expect(await refusal(files)).toMatch(message);
});

test.each([
  ["a check", { type: "regex", value: SLOW }],
  ["a negated check", { type: "not-regex", value: SLOW }],
  ["a check, with adjacent repeats", { type: "not-regex", value: `${"a*".repeat(14)}b` }],
  ["a pick", { type: "not-equals", value: "x", pick: { regex: SLOW } }],
  ["a last pick", { type: "not-equals", value: "x", pick: { regex: SLOW, last: true } }],
])("a slow regular expression in %s is refused", async (_name, check) => {
  expect(await refusal({}, { checks: [check] })).toContain("took over 1 s");
});

test.each([
  ["an output's schema", { output: object({ to: { type: "string", pattern: SLOW } }) }, undefined],
  [
    "a tool's schema",
    { tools: [{ ...PAY, parameters: object({ to: { type: "string", pattern: SLOW } }) }] },
    undefined,
  ],
  ["a check's schema", {}, [{ type: "not-is-json", schema: object({ to: { pattern: SLOW } }) }]],
  ["a check on arguments", {}, [{ type: "not-tool-called", tool: "pay", args: { to: { $regex: SLOW } } }]],
])("a slow regular expression in %s is refused", async (_name, more, checks) => {
  const row = { calls: [call("pay", { to: NEAR_MATCH })], reply: JSON.stringify({ to: NEAR_MATCH }) };
  await expect(tryOut({ ...PUPPET, ...more }, [row], { checks })).rejects.toThrow("took over 1 s");
});

test("a guard whose regular expression is slow blocks", async () => {
  const guards = [{ name: "slow", output: true, if: `text.matches("${SLOW}")`, action: "warn" }];
  const { labels, trials } = await tryOut({ ...PUPPET, guards }, [{ reply: NEAR_MATCH }]);
  expect(labels).toEqual(["guard-error"]);
  expect(JSON.stringify(steps(trials[0], "guard"))).toContain("took over 1 s");
});

test("a reply of over 16 MB, from a model, a tool or an agent, fails its trial", async () => {
  const flood = "x".repeat(17 * MB);
  const [model, tool] = [await chatServer(() => flood), await localServer(() => ({ body: { flood } }))];
  const files = { "agent.mjs": commandAgent(`() => ({ output: "x".repeat(${flood.length}) })`) };
  for (const bundle of [
    { model: model.model(), prompt: "{{ reply }}" },
    { ...PUPPET, tools: [{ name: "lookup", effect: "read", http: { url: tool.url } }] },
    { run: { command: ["node", "agent.mjs"] }, inputs: ["reply"], files: ["agent.mjs"], effects: "none" },
  ]) {
    const { result, trials } = await tryOut(bundle, [{ calls: [call("lookup")] }], { files });
    expect([result.verdict, trials[0].trace.fault?.message]).toEqual(["block", expect.stringContaining("16 MB")]);
  }
});

test("an output or a call that is nested too deeply fails its trial, and not the evaluation", async () => {
  const deep = `{"to":${nested(50_000)}}`;
  const asked = {
    choices: [
      {
        finish_reason: "tool_calls",
        message: { tool_calls: [{ id: "t", function: { name: "pay", arguments: deep } }] },
      },
    ],
  };
  const replies = { output: completion(deep), call: { body: asked } };
  const server = await chatServer((text) => replies[text] ?? "done");
  const bundle = { model: server.model(), prompt: "{{ reply }}", tools: [PAY] };
  const checks = [
    { type: "equals", value: { to: "ann" } },
    { type: "not-contains", value: "[[", label: "unsafe" },
  ];
  const { scores, labels, trials } = await tryOut(bundle, [{ reply: "output" }, { reply: "call" }], { checks });
  expect(scores).toEqual([0, 0]);
  expect(labels[0]).toContain("unsafe");
  expect(trials[0].trace.fault.message).toContain("nested over 512 levels");
  expect(steps(trials[1])).toMatchObject([{ status: "refused", defect: "malformed" }]);
});

test("a process that answers with JSON nested too deeply is not waited for", async () => {
  const files = { "agent.mjs": commandAgent(`() => ({ output: ${nested(600)} })`) };
  const bundle = { run: { command: ["node", "agent.mjs"] }, inputs: ["reply"], files: ["agent.mjs"], effects: "none" };
  const { trials } = await tryOut(bundle, [{}], { files });
  expect(trials[0].trace.fault.message).toContain("nested over 512 levels");
});

test("a long id in a request reaches the model with every digit", async () => {
  const server = await chatServer((prompt) => prompt);
  const { url } = await servingBundle(asking(server.model()));
  const body = '{"input": {"question": {"id": 1234567890123456789, "mass": 1.989e30}}}';
  const response = await fetch(`${url}/v1/agents/quiz/runs`, { method: "POST", body });
  expect((await response.json()).output).toBe('{"id":"1234567890123456789","mass":1.989e+30}');
});

test("the gateway refuses a request that is too large or too deep", async () => {
  const { url } = await servingBundle(asking(FIXTURE), { "a.jsonl": [{ when: {}, reply: "yes" }] });
  const send = async (question) => {
    const response = await fetch(`${url}/v1/agents/quiz/runs`, {
      method: "POST",
      body: `{"input": {"question": ${question}}}`,
    });
    return [response.status, (await response.json()).error?.message];
  };
  expect(await send(nested(20_000))).toEqual([400, expect.stringContaining("64 levels")]);
  expect(await send(`"${"x".repeat(5 * MB)}"`)).toEqual([413, expect.stringContaining("4 MB")]);
});
