import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../../testing/project.ts";
import { chatServer } from "../../testing/server.ts";

const echoing = (tests, more = {}) => ({ prompts: ["{{ say }}"], providers: ["echo"], tests, ...more });
const saying = (say, ...assert) => ({ vars: { say }, assert });
const fine = saying("yes", { type: "contains", value: "yes" });
const run = (app, { next }) => app.json(...next.split(" ").slice(1));

test("the imported project sends what promptfoo would, and its next command gives a verdict", async () => {
  const server = await chatServer((text) => text);
  const config = { apiBaseUrl: `${server.url}/v1`, apiKey: "sk-written-in-the-file", max_tokens: 50 };
  const app = project(
    {
      "pf.yaml": {
        prompts: ["file://chat.json", "{{ city | lower }}"],
        providers: [{ id: "openai:chat:small", config }],
        defaultTest: { vars: { class: "geography" }, assert: [{ type: "latency", threshold: 60_000 }] },
        tests: ["tests.csv"],
      },
      "chat.json": [
        { role: "system", content: "Teach {{ class }}" },
        { role: "user", content: "{{city}}" },
      ],
      "tests.csv": "\ufeffcity;__expected\r\nParis;Paris\r\nRome;fn: output[0] === 'R'\r\n",
    },
    { OPENAI_API_KEY: "from-the-environment" },
  );
  const imported = await app.json("import", "promptfoo", "pf.yaml");
  expect(imported).toMatchObject({ exit: 0, cases: 2, left: [], bundles: { length: 2 } });
  for (const name of imported.files) expect(readFileSync(join(app.folder, name), "utf8")).not.toContain("sk-written");
  expect(await run(app, imported)).toMatchObject({ exit: 1, baseline: { score: 1 }, candidate: { score: 0 } });
  const messages = [
    { role: "system", content: "Teach geography" },
    { role: "user", content: "Paris" },
  ];
  expect(server.requests.map(({ body }) => body)).toContainEqual(
    expect.objectContaining({ model: "small", temperature: 0, max_tokens: 50, messages }),
  );
  expect(await app.json("import", "promptfoo", "pf.yaml")).toMatchObject({
    exit: 2,
    error: { code: "already_exists" },
  });
});

test.each([
  ["tests[1].assert[0]", echoing([fine, saying("a", { type: "similar", value: "a" })])],
  ["tests[1].assert[0]", echoing([fine, saying("a", { type: "llm-rubric", value: "Is kind" })])],
  ["tests[1].assert[0]", echoing([fine, saying("a", { type: "not-contains", value: "b", transform: "output + 'b'" })])],
  ["tests[1].assert[0]", echoing([fine, saying("a", { type: "javascript", value: "context.prompt === 'a'" })])],
  ["tests[1].assert", echoing([fine, saying("a")])],
  ["tests[0].threshold", echoing([{ ...fine, threshold: 0.9 }])],
  ["tests[1]", echoing([fine, "file://generate.py:tests"])],
  ["tests[1]", echoing([fine, "file://nothing/*.yaml"])],
  ["defaultTest.options.transform", echoing([fine], { defaultTest: { options: { transform: "output.trim()" } } })],
  ["scenarios", echoing([fine], { scenarios: [{ tests: [fine] }] })],
])("what is left at %s is listed, and keeps the project from passing", async (place, config) => {
  const app = project({ "pf.yaml": config });
  const imported = await app.json("import", "promptfoo", "pf.yaml", "--out", "new");
  expect(imported).toMatchObject({ exit: 3, left: [{ at: `pf.yaml: ${place}` }] });
  expect(await run(app, imported)).toMatchObject({ exit: 3, verdict: "inconclusive" });
});

test("providers, settings and prompts with no equal are listed by place", async () => {
  const app = project({
    "pf.yaml": {
      prompts: ["{{ say }}", "{{ say | title }}", "file://make.py"],
      providers: ["python:agent.py", { id: "anthropic:messages:claude-haiku-4-5", config: { temperature: 0 } }],
      tests: [fine],
    },
  });
  const { left, bundles } = await app.json("import", "promptfoo", "pf.yaml");
  const places = ["prompts[1]", "prompts[2]", "providers[0]", "providers[1].config.temperature"];
  expect(left.map(({ at }) => at)).toEqual(places.map((place) => `pf.yaml: ${place}`));
  expect(await app.json("register", bundles[0])).toMatchObject({ exit: 0 });
});

test("a provider whose headers spell out secrets is left, in one line that quotes none", async () => {
  const config = { headers: { Authorization: "Bearer first-secret", "X-Api-Key": "second-secret" } };
  const app = project({ "pf.yaml": echoing([fine], { providers: [{ id: "openai:small", config }, "echo"] }) });
  const { left } = await app.json("import", "promptfoo", "pf.yaml");
  expect(left).toEqual([{ at: "pf.yaml: providers[0]", message: expect.not.stringMatching(/\n|-secret/) }]);
});

test("a rubric becomes a judge, with the grader that the configuration names", async () => {
  const server = await chatServer(() => JSON.stringify({ evidence: "yes", reason: "It is curt.", verdict: "fail" }));
  const provider = { id: "openai:chat:grader", config: { apiBaseUrl: `${server.url}/v1`, apiKeyRequired: false } };
  const tests = [saying("yes", { type: "llm-rubric", value: "Says {{ say }} kindly" })];
  const app = project({ "pf.yaml": echoing(tests, { defaultTest: { options: { provider } } }) });
  const imported = await app.json("import", "promptfoo", "pf.yaml");
  expect(imported.left).toEqual([]);
  expect(await run(app, imported)).toMatchObject({ exit: 1, missing: 0 });
  expect(JSON.stringify(server.requests[0].body)).toContain("Says yes kindly");
});

test("a file that is no promptfoo configuration is refused", async () => {
  const app = project({ "other.yaml": { agent: "a" } });
  for (const name of ["other.yaml", "absent.yaml"])
    expect(await app.json("import", "promptfoo", name)).toMatchObject({ exit: 2 });
});
