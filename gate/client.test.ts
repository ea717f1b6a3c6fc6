import { spawn, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { createClient } from "gate/client";
import { expect, onTestFinished, test } from "vitest";
import { packagePath } from "../registry/package-root.ts";
import { CANARY, eventually, keys, relay, serving, twoVersions } from "../testing/gateway.ts";
import { localServer } from "../testing/server.ts";

/** A gateway behind a relay, and a key that is in its canary. */
async function setUp() {
  const { gate, url, call } = await serving((await twoVersions({ stages: CANARY })).app);
  const answers = await Promise.all(keys(30).map((key) => call(`/v1/agents/quiz/resolve?key=${key}`)));
  const at = answers.findIndex(({ version }) => version === "v2");
  const requests = async () => (await gate.status()).rollout.evidence.requests;
  return { gate, link: await relay(url), key: keys(30)[at], answer: answers[at], requests };
}

function client(url) {
  const said = [];
  return { said, ...createClient({ url, agent: "quiz", onStale: ({ message }) => said.push(message) }) };
}

test("the client resolves, reports and gives feedback", async () => {
  const { link, key, requests } = await setUp();
  const { resolve, observe, feedback, said } = client(link.url);
  const { digest, ...resolved } = await resolve(key);
  expect(resolved).toMatchObject({ version: "v2", bundle: { model: { name: "new" } }, shadow: null, stale: false });
  const { id } = await observe({ key, digest, output: "yes", latencyMs: 1 });
  expect([await feedback(id, true), said]).toEqual([{ counted: true }, []]);
  await eventually(requests).toEqual({ control: 0, candidate: 1 });
});

test.each(["cut", "refuse"])(
  "a client that cannot refresh (%s) stops serving the candidate, and says so",
  async (how) => {
    const { link, key } = await setUp();
    const { resolve, said } = client(link.url);
    expect((await resolve(key)).version).toBe("v2");
    link[how]();
    expect(await resolve(key)).toMatchObject({ version: "v1", stale: true });
    expect(said).toEqual([expect.stringContaining("It serves v1, and no candidate.")]);
    await expect(client(link.url).resolve(key)).rejects.toThrow();
    link.mend();
    await eventually(() => resolve(key)).toMatchObject({ version: "v2", stale: false });
  },
);

test("a candidate whose lease ran out on the way is not served", async () => {
  const { answer, key } = await setUp();
  const slow = await localServer(() => ({ body: { ...answer, leaseSeconds: 0.000001 } }));
  expect(await client(slow.url).resolve(key)).toMatchObject({ version: "v1", stale: true });
});

const PYTHON = ["python3", "python"].find((name) => spawnSync(name, ["--version"]).status === 0);

test.skipIf(!PYTHON)("the manual's Python example follows the canary, and falls back", async () => {
  const { link, key, requests } = await setUp();
  const [, example] = /```python\r?\n(.*?)```/s.exec(readFileSync(packagePath("docs", "gateway.md"), "utf8"));
  const main = `
import sys
gate = Gate(sys.argv[1], "quiz")
for line in sys.stdin:
    print(gate.answer(line.strip(), {"question": "q"}, lambda bundle, fields: bundle["model"]["name"]), flush=True)`;
  const child = spawn(PYTHON, ["-c", example + main, link.url.replace(/\/$/, "")], {
    env: { ...process.env, no_proxy: "*" },
  });
  onTestFinished(() => child.kill());
  let said = "";
  child.stderr.on("data", (chunk) => (said += chunk));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const ask = async () => {
    child.stdin.write(`${key}\n`);
    return (await lines.next()).value ?? said;
  };
  expect(await ask()).toBe("new");
  await eventually(requests).toEqual({ control: 0, candidate: 1 });
  link.refuse();
  expect(await ask()).toBe("old");
  await eventually(() => said).toContain("Serving v1, and no candidate");
});
