import postgres from "postgres";
import { expect, onTestFinished, test } from "vitest";
import { agentProject, call, PUPPET } from "../../testing/agents.ts";
import { databaseUrl, ENGINES } from "../../testing/database.ts";
import { eventually } from "../../testing/gateway.ts";
import { asking, open, quiz, recorded } from "../../testing/library.ts";
import { chatServer } from "../../testing/server.ts";

const shared = async () => ({ GATE_DATABASE_URL: await databaseUrl("postgres") });
const gist = ({ verdict, reasons, calls, lost, gained, missing, delta, candidate }) => {
  return { verdict, reasons, calls, lost, gained, missing, delta, score: candidate.score };
};

/** Starts a worker, on a machine that has only gate.yaml. Gives a function that stops it, and counts its trials. */
async function lend(app, env = {}, agent = "quiz") {
  const gate = await open(quiz(1, {}, { agent }, { ...app.env, ...env }));
  const stop = new AbortController();
  let working = Promise.resolve({ trials: 0 });
  await new Promise((onReady, reject) => {
    working = gate.worker({ signal: stop.signal, onReady, concurrency: 2 });
    working.catch(reject);
  });
  const finish = async () => {
    stop.abort();
    return (await working).trials;
  };
  onTestFinished(finish);
  return finish;
}

test("workers need a shared store, and say so", async () => {
  const app = quiz(1, recorded("a", ["yes"]));
  for (const args of [["worker"], ["evaluate", "a.yaml", "--workers"]])
    expect(await app.json(...args)).toMatchObject({ exit: 2, error: { code: "needs_postgres" } });
});

if (ENGINES.includes("postgres")) {
  test("on postgres, two workers reach one machine's verdict, and each trial is run once", async () => {
    const server = await chatServer((text, { body }) =>
      body.model === "new" && /[05]$/.test(text) ? "n\0\ud800" : "yes",
    );
    const files = { "old.yaml": asking(server.model("old")), "new.yaml": asking(server.model("new")) };
    const options = { baseline: "old.yaml", stopEarly: false };
    const alone = await (await open(quiz(30, files))).evaluate("new.yaml", options);
    const app = quiz(30, files, {}, await shared());
    const workers = await Promise.all([lend(app), lend(app)]);
    const gate = await open(app);
    const spread = await gate.evaluate("new.yaml", { ...options, workers: true });

    expect(gist(spread)).toEqual({ ...gist(alone), verdict: "block" });
    const [first, second] = await Promise.all(workers.map((stop) => stop()));
    expect([first + second, server.requests.length]).toEqual([alone.calls, 2 * alone.calls]);
    expect((await gate.show("v2", { case: "q0" })).trials.map(({ trace }) => trace.output)).toContain("n\0\ud800");
    expect(await gate.evaluate("new.yaml", options)).toMatchObject({ id: spread.id, calls: 0 });
  });

  test("on postgres, a worker follows mocks and scripted approvals, and starts the test service", async () => {
    const bundle = { ...PUPPET, guards: [{ name: "large", tool: "pay", action: "approve", role: "boss" }] };
    const pay = call("pay", { to: "ann", amount: 500 });
    const rows = [
      { calls: [call("lookup", { id: "1" })], mocks: { lookup: { name: "a\0b" } } },
      ...["approve", "reject", { large: "expire" }].map((approvals) => ({ calls: [pay], approvals })),
    ];
    const settings = {
      checks: [{ type: "tool-called", tool: "pay", ran: true }],
      services: [{ tools: ["pay"], module: "bank.mjs" }],
      files: { "bank.mjs": "export default ({ to }) => ({ receipt: to });" },
    };
    const outcomes = async (app, workers) => {
      const gate = await open(app);
      const result = await gate.evaluate("a.yaml", { repeats: 1, workers });
      const shown = await Promise.all(rows.map((_row, n) => gate.show("v1", { case: `c${n}` })));
      const calls = shown.flatMap(({ trials }) => trials[0].trace.steps.filter(({ kind }) => kind === "tool"));
      return { ...gist(result), tools: calls.map(({ via, status, result }) => ({ via, status, result })) };
    };
    const app = agentProject(bundle, rows, { ...settings, env: await shared() });
    const stop = await lend(app, {}, "clerk");
    const spread = await outcomes(app, true);
    expect(spread).toEqual(await outcomes(agentProject(bundle, rows, settings), false));
    expect(spread.tools.slice(0, 2)).toMatchObject([{ result: { name: "a\0b" } }, { result: { receipt: "ann" } }]);
    expect([spread.score, await stop()]).toEqual([0.25, 4]);
  });

  test("on postgres, a worker whose endpoint differs calls nothing, and no verdict is recorded", async () => {
    const [ours, theirs] = [await chatServer(() => "no"), await chatServer(() => "yes")];
    const model = { ...ours.model(), baseUrl: "${LLM_URL}/v1" };
    const app = quiz(3, { "a.yaml": asking(model) }, {}, { ...(await shared()), LLM_URL: ours.url });
    await lend(app, { LLM_URL: theirs.url });
    expect(await app.json("evaluate", "a.yaml", "--workers")).toMatchObject({
      exit: 2,
      error: { code: "worker_differs" },
    });
    expect(theirs.requests).toEqual([]);
    expect((await app.json("log")).events.map(({ type }) => type)).toEqual(["registered"]);
  });

  test("on postgres, a provider that fails on a worker leaves a gap, and no pass", async () => {
    const server = await chatServer((text) => (text === "q1" ? { status: 500 } : "yes"));
    const app = quiz(3, { "a.yaml": asking(server.model()) }, {}, await shared());
    await lend(app);
    const result = await (await open(app)).evaluate("a.yaml", { workers: true, repeats: 1 });
    expect(result).toMatchObject({ verdict: "inconclusive", error: { code: "provider_failed" } });
  });

  test.each(["%provider%", '%"no"%'])("on postgres, a worker refuses an altered object like %s", async (pattern) => {
    const app = quiz(1, recorded("a", ["no"]), {}, await shared());
    const database = postgres(app.env.GATE_DATABASE_URL, { max: 1 });
    onTestFinished(() => database.end());
    const evaluation = app.json("evaluate", "a.yaml", "--workers");
    // The evaluating command has read the bundle by now, so only the worker can notice.
    await eventually(() => database`select 1 from gate_queue.job`.catch(() => [])).toHaveLength(1);
    await database`alter table gate_objects disable trigger gate_objects_append_only`;
    const altered =
      await database`update gate_objects set body = body || ' '::bytea where encode(body, 'escape') like ${pattern}`;
    expect(altered.count).toBe(1);
    await lend(app);
    expect(await evaluation).toMatchObject({
      exit: 4,
      error: { code: "store_corrupt", message: expect.stringContaining("on a worker") },
    });
  });
}
