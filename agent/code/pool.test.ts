import { join } from "node:path";
import { expect, test } from "vitest";
import {
  agentProject,
  call,
  commandAgent,
  isRunning,
  LOOKUP,
  linesOf,
  mcpServer,
  PUPPET,
  tryOut,
} from "../../testing/agents.ts";
import { project } from "../../testing/project.ts";

/** Code that starts a process of its own, notes both ids, and has `act`, which misbehaves on request. */
function unruly() {
  const log = join(project().folder, "pids");
  const code = `import { spawn } from "node:child_process";
    import { appendFileSync } from "node:fs";
    const grandchild = spawn(process.execPath, ["-e", "setTimeout(() => {}, 100000)"], { stdio: "inherit" });
    const note = () => appendFileSync(${JSON.stringify(log)}, process.pid + " " + grandchild.pid + "\\n");
    note();
    async function act(how) {
      if (how === "die") process.exit(0);
      if (how === "wait") await new Promise(() => note());
      while (how === "spin");
      while (how === "flood") await new Promise((resolve) => process.stdout.write("x".repeat(1 << 20), resolve));
      return "done";
    }`;
  return {
    code,
    starts: () => linesOf(log),
    running: () =>
      linesOf(log)
        .flatMap((line) => line.split(" "))
        .filter(isRunning),
  };
}

const outside = (run) => ({ run, inputs: ["how"], effects: "none" });
const tool = (binding) => ({ ...PUPPET, tools: [{ ...LOOKUP, ...binding }] });
const FORMS = {
  "module agent": (code) => [
    outside({ module: "x.mjs" }),
    `${code}\nexport default async ({ how }) => ({ output: await act(how) });`,
  ],
  "command agent": (code) => [
    outside({ command: ["node", "x.mjs"] }),
    commandAgent("async ({ how }) => ({ output: await act(how) })", code),
  ],
  "module tool": (code) => [tool({ module: "x.mjs" }), `${code}\nexport const lookup = ({ id }) => act(id);`],
  "MCP tool": (code) => [
    tool({ mcp: { command: ["node", "x.mjs"] } }),
    mcpServer(`async (params) => ({ content: [{ type: "text", text: await act(params.arguments.id) }] })`, code),
  ],
};
const acting = (...ways) => ways.map((how) => ({ how, calls: [call("lookup", { id: how })] }));

test.each(Object.keys(FORMS))(
  "a %s that hangs, floods or dies costs that trial only, and leaves no process",
  async (form) => {
    const { code, running, starts } = unruly();
    const [bundle, source] = FORMS[form](code);
    const rows = acting("spin", "ok", "flood", "die", "ok", "ok");
    const { labels, scores } = await tryOut({ ...bundle, limits: { timeoutMs: 3000 } }, rows, {
      files: { "x.mjs": source },
      concurrency: 2,
    });
    expect([labels, scores]).toEqual([
      ["timeout", "", "crash", "crash", "", ""],
      [0, 1, 0, 0, 1, 1],
    ]);
    expect(starts().length).toBeGreaterThan(2);
    await expect.poll(running, { timeout: 10_000 }).toEqual([]);
  },
);

test.each([1, 3])("a command agent is started at most once for each of %i workers", async (concurrency) => {
  const { code, starts } = unruly();
  const [bundle, source] = FORMS["command agent"](code);
  const { result } = await tryOut(bundle, acting(...Array(40).fill("ok")), { files: { "x.mjs": source }, concurrency });
  expect([result.verdict, result.calls]).toEqual(["pass", 40]);
  expect(starts().length).toBeLessThanOrEqual(concurrency);
});

test.skipIf(process.platform === "win32").each([
  ["SIGINT", "command agent"],
  ["SIGTERM", "MCP tool"],
  ["SIGKILL", "module agent"],
])("%s to gate leaves nothing of a waiting %s", async (signal, form) => {
  const { code, running, starts } = unruly();
  const [bundle, source] = FORMS[form](code);
  const { child, done } = agentProject(bundle, acting("wait"), { files: { "x.mjs": source } }).start(
    "evaluate",
    "a.yaml",
    "--repeats",
    "1",
  );
  await expect.poll(starts, { timeout: 60_000 }).toHaveLength(2);
  child.kill(signal);
  expect((await done).exit).not.toBe(0);
  await expect.poll(running, { timeout: 10_000 }).toEqual([]);
});

test("an agent that cannot start is no verdict on its quality", async () => {
  const home = agentProject(outside({ command: ["gate-test-no-such-program"] }), acting("ok"));
  const { exit, error } = await home.json("evaluate", "a.yaml", "--repeats", "1");
  expect([exit, error.message]).toEqual([4, expect.stringContaining("did not start")]);
});
