import { expect, test } from "vitest";
import {
  agentProject,
  call,
  LOOKUP,
  mcpServer,
  PAY,
  PUPPET,
  runIn,
  statuses,
  steps,
  tryOut,
} from "../../testing/agents.ts";
import { chatServer, localServer } from "../../testing/server.ts";

const [look, pay] = [call("lookup", { id: "a" }), call("pay", { to: "ann", amount: 5 })];
const looking = (...ids) => ids.map((id) => ({ calls: [call("lookup", { id })] }));
const using = (...tools) => ({ ...PUPPET, tools });
const answers = ({ trials }) => trials.flatMap((trial) => steps(trial)).map(({ result, error }) => error ?? result);

test("a module's result or error goes to the model", async () => {
  const files = {
    "t.ts":
      "export function lookup({ id }: any, { mode }: any) { if (id === 'b') throw new Error('no b'); return [id, mode]; }",
  };
  const tried = await tryOut(using({ ...LOOKUP, module: "t.ts" }), looking("a", "b"), { files });
  expect([answers(tried), tried.scores]).toEqual([
    [["a", "evaluate"], "no b"],
    [1, 1],
  ]);
});

test("an MCP server's result or error goes to the model", async () => {
  const files = {
    "s.mjs": mcpServer(
      `({ name, arguments: { id } }) => ({ isError: id === "b", content: [{ type: "text", text: JSON.stringify([name, id]) }] })`,
    ),
  };
  const tried = await tryOut(
    using({ ...LOOKUP, mcp: { command: ["node", "s.mjs"], tool: "find" } }),
    looking("a", "b"),
    { files },
  );
  expect(answers(tried)).toEqual([["find", "a"], '["find","b"]']);
});

test("an argument stays inside its part of an HTTP address, and the tool's key stays out of the trace", async () => {
  const server = await localServer(({ url, headers }) =>
    url === "/items/b" ? { status: 404, body: "none" } : { body: [url, headers["x-key"]] },
  );
  const http = { url: `${server.url}/items/{id}`, method: "GET", headers: { "x-key": "${KEY}" } };
  const tried = await tryOut(using({ ...LOOKUP, http }), looking("x/y?z", "b", ".."), {
    env: { KEY: "a-long-test-key" },
  });
  expect(answers(tried)).toEqual([
    ["/items/x%2Fy%3Fz", "${KEY}"],
    expect.stringMatching(/^404/),
    "id cannot be part of an address",
  ]);
});

test("a tool that is down leaves a gap, not a pass", async () => {
  const server = await localServer(() => ({ status: 503, headers: { "retry-after": "0" } }));
  const { result } = await tryOut(using({ ...LOOKUP, http: { url: server.url } }), looking("a"));
  expect([result.verdict, result.missing]).toEqual(["inconclusive", 1]);
});

test("a mock answers by the first rule that matches, and a misspelt rule is refused", async () => {
  const mocks = {
    lookup: [
      { when: { id: "a" }, result: 1 },
      { when: { id: "b" }, error: "gone" },
    ],
  };
  const tried = await tryOut(
    PUPPET,
    looking("a", "b", "c").map((row) => ({ ...row, mocks })),
  );
  expect(answers(tried)).toEqual([1, "gone", "no result for these arguments"]);
  await expect(tryOut(PUPPET, [{ calls: [look], mocks: { lookup: [{ when: {}, reslt: 1 }] } }])).rejects.toThrow(
    "result or error",
  );
  await expect(tryOut(PUPPET, [{ mocks: { lookpu: 1 } }])).rejects.toThrow('Did you mean "lookup"');
});

test("a client tool ends the turn with its call", async () => {
  const { trials, scores } = await tryOut(using({ ...PAY, client: true }), [{ calls: [pay, pay] }], {
    checks: [{ type: "outcome", value: "client" }],
  });
  expect([scores, statuses(trials[0])]).toEqual([[1], ["client"]]);
});

test("a bound argument comes from the request; the model is not shown it and cannot change it", async () => {
  const tool = { ...PAY, bind: { to: "{{ owner }}" } };
  const rows = [{ amount: 5 }, { amount: 5, to: "7" }, { amount: 5, to: "eve" }].map((args) => ({
    owner: 7,
    calls: [call("pay", args)],
  }));
  const { trials, labels } = await tryOut(using(tool), rows);
  expect([labels, trials.flatMap(statuses)]).toEqual([
    ["", "", "out-of-scope"],
    ["recorded", "recorded", "refused"],
  ]);
  expect(steps(trials[0])[0].args).toEqual({ amount: 5, to: "7" });
  const server = await chatServer(() => "done");
  await tryOut({ model: server.model(), prompt: "Pay.", tools: [tool] }, [{ owner: 7 }]);
  expect(Object.keys(server.requests[0].body.tools[0].function.parameters.properties)).toEqual(["amount"]);
});

test("a tool is not called with a long number that has lost digits, from the model or from the request", async () => {
  const paying = (amount) => ({ calls: [call("pay", { to: "ann", amount })] });
  const given = await tryOut(using(PAY), [paying(2 ** 53 - 1), paying(6.022e23), paying(2 ** 60)]);
  expect(given.trials.flatMap(statuses)).toEqual(["recorded", "recorded", "refused"]);
  expect(answers(given)[2]).toContain("a number above 2^53 loses digits");

  const row = { owed: "9007199254740993", calls: [call("pay", { to: "ann" })] };
  const bound = await tryOut(using({ ...PAY, bind: { amount: "{{ owed }}" } }), [row]);
  expect(bound.trials.flatMap(statuses)).toEqual(["refused"]);
});

test.each(["http", "module", "mcp"])("a write reaches its live %s tool in live mode alone", async (kind) => {
  const live = await localServer(() => ({ body: {} }));
  const send = `fetch("${live.url}").then(() => ({ content: [] }))`;
  const files = { "t.mjs": `export const pay = () => ${send};`, "s.mjs": mcpServer(`() => ${send}`) };
  const binding = { http: { url: live.url }, module: "t.mjs", mcp: { command: ["node", "s.mjs"] } }[kind];
  const { home, trials } = await tryOut(
    using({ ...PAY, [kind]: binding }),
    [{ calls: [pay] }, { calls: [pay], mocks: { pay: 1 } }],
    { files },
  );
  const shadow = await runIn("shadow", home, { calls: [pay] });
  expect([[...trials, shadow].flatMap(statuses), live.requests]).toEqual([["recorded", "done", "recorded"], []]);
  expect([statuses(await runIn("live", home, { calls: [pay] })), live.requests.length]).toEqual([["done"], 1]);
});

test("a shadow gets the live run's results in place of calls of its own", async () => {
  const server = await localServer(() => ({ body: { n: 1 } }));
  const home = agentProject(using(...[LOOKUP, PAY].map((tool) => ({ ...tool, http: { url: server.url } }))), [{}]);
  const { trace: live } = await runIn("live", home, { calls: [look, pay] });
  const shadow = await runIn("shadow", home, { calls: [look, pay] }, { live });
  expect([steps(shadow).map(({ via }) => via), server.requests.length]).toEqual([["replay", "replay"], 2]);
});

test("under evaluation a write goes to the suite's service, with a key, and its receipt is kept", async () => {
  const code = `import { createServer } from "node:http";
    const server = createServer(({ url, headers }, response) => response.end(JSON.stringify([url, headers["idempotency-key"]])));
    server.listen(0, "127.0.0.1", () => console.log(JSON.stringify({ ready: true, url: "http://127.0.0.1:" + server.address().port })));`;
  const services = [{ tools: ["pay"], start: ["node", "s.mjs"], http: { url: "${SERVICE_URL}/{tool}" } }];
  const { trials, home, gate } = await tryOut(using({ ...PAY, http: { url: "${UNSET}/pay" } }), [{ calls: [pay] }], {
    services,
    files: { "s.mjs": code },
  });
  const [step] = steps(trials[0]);
  expect(step).toMatchObject({ via: "service", status: "done", result: ["/pay", step.idempotencyKey] });
  expect((await gate.evaluate("a.yaml")).calls).toBe(0);
  home.write({ "s.mjs": `${code}\n// changed` });
  expect((await gate.evaluate("a.yaml")).calls).toBe(2);
});

test("a test service at the live tool's own address is refused", async () => {
  const live = await localServer(() => ({}));
  const services = [{ tools: ["pay"], http: { url: "${BANK}/{tool}" } }];
  const bundle = using({ ...PAY, http: { url: `${live.url}/pay` } });
  await expect(tryOut(bundle, [{ calls: [pay] }], { services, env: { BANK: live.url } })).rejects.toThrow(
    "live tool's own address",
  );
  expect(live.requests).toEqual([]);
});

test.each([
  [true, "done", 2],
  [false, "unknown", 1],
])("a live write that gets no answer, with idempotent: %s, ends %s", async (idempotent, status, sent) => {
  const live = await localServer((_request, response) => (live.requests.length === 1 ? void response.destroy() : {}));
  const run = await runIn("live", agentProject(using({ ...PAY, idempotent, http: { url: live.url } }), [{}]), {
    calls: [pay],
  });
  expect(statuses(run)).toEqual([status]);
  expect(live.requests.map(({ headers }) => headers["idempotency-key"])).toEqual(
    Array(sent).fill(steps(run)[0].idempotencyKey),
  );
});
