import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { packagePath } from "../../registry/package-root.ts";
import { databaseUrl, ENGINES } from "../../testing/database.ts";
import { asking, quiz, recorded } from "../../testing/library.ts";
import { example, project } from "../../testing/project.ts";
import { chatServer } from "../../testing/server.ts";

test.each(ENGINES)("the support example goes from adoption to rollback on %s", async (engine) => {
  const app = example("support", { GATE_DATABASE_URL: await databaseUrl(engine) });
  const steps = [
    ["adopt bundle.yaml", 0, "v1 is now active"],
    ["register candidate.yaml", 0, "Registered v2"],
    ["evaluate v2", 1, /^BLOCK.*leaked-key/s],
    ["promote v2", 1, "Refused: v2 is blocked"],
    ["show v2 --case leaked-key", 0, "general"],
    ["diff v1 v2", 0, "-- incident: outage, down, breach, leaked"],
    ["evaluate bundles/reworded.yaml", 0, /^PASS.*Next: gate promote v3/s],
    ["promote v3", 0, "v3 is now active"],
    ["show active", 0, "Route the ticket"],
    ["rollback --reason complaints", 0, "v1 is active again"],
    ["rollback", 1, "Refused"],
    ["status", 0, /v3.*rolled back/],
    ["log", 0, /tester.*complaints/],
  ];
  for (const [command, exit, said] of steps) {
    const stdout = expect.stringMatching(/\nNext: gate .+\n$/);
    const result = await app.run(...command.split(" "));
    expect(result, command).toEqual({ exit, stdout, stderr: "" });
    expect(result.stdout).toMatch(said);
  }
  const status = { agent: "support", generation: 8, active: { version: "v1" }, rollout: null };
  expect(await app.json("status")).toMatchObject(status);
});

test("init writes a project whose next command works, and overwrites nothing", async () => {
  const app = project();
  const { next } = await app.json("init");
  const blocked = { exit: 1, verdict: "block", cases: 12, lost: 2, gained: 0, missing: 0, calls: 24 };
  expect(await app.json(...next.split(" ").slice(1))).toMatchObject(blocked);
  app.write({ "system.md": "mine" });
  expect(await app.json("init")).toMatchObject({ exit: 2, error: { code: "already_exists" } });
  expect(readFileSync(join(app.folder, "system.md"), "utf8")).toBe("mine");
});

test.each([
  ["evalute", "usage"],
  ["evaluate", "usage"],
  ["promote a.yaml --force", "usage"],
  ["evaluate a.yaml --repeats many", "usage"],
  ["evaluate a.yaml --concurrency 0", "invalid_input"],
  ["evaluate v9", "unknown_ref"],
  ["evaluate a.yaml --baseline v9", "unknown_ref"],
  ["evaluate a.yaml --baseline gone.yaml", expect.any(String)],
  ["show active", "unknown_ref"],
])("gate %s exits 2 with a JSON error", async (command, code) => {
  const result = await quiz(1, recorded("a", ["yes"])).json(...command.split(" "));
  expect(result).toEqual({ exit: 2, error: { code, message: expect.any(String) } });
});

test("an error for people goes to stderr, with no stack trace", async () => {
  const result = await quiz(1, { "cases.jsonl": "{oops\n" }).run("evaluate", "a.yaml");
  expect(result).toEqual({ exit: 2, stdout: "", stderr: expect.stringMatching(/^gate: cases.jsonl.*\n$/) });
});

test("an inconclusive verdict exits 3, and one that the provider left open exits 4", async () => {
  const server = await chatServer((_question, { body }) => (body.model === "down" ? { status: 400 } : "yes"));
  const files = Object.fromEntries(["a", "b", "down"].map((name) => [`${name}.yaml`, asking(server.model(name))]));
  const app = quiz(2, files, { policy: { repeats: 1 } });
  await app.run("adopt", "a.yaml");
  expect(await app.json("evaluate", "b.yaml")).toMatchObject({ exit: 3, verdict: "inconclusive" });
  expect(await app.json("promote", "b.yaml")).toMatchObject({ exit: 3, outcome: "waiting" });
  expect(await app.json("evaluate", "down.yaml")).toMatchObject({ exit: 4, error: { code: "provider_failed" } });
});

test("a store that cannot be opened exits 4", async () => {
  const app = quiz(1, { ".gate/gate.db": "not a database ".repeat(100) });
  expect(await app.json("status")).toMatchObject({ exit: 4, error: { code: "store_unavailable" } });
});

test.each([
  ["exits with 0", "process.exit(0)", 4],
  ["exits with 1", "process.exit(1)", 4],
  ["throws from a timer", 'new Promise(() => setTimeout(() => { throw new Error("late"); }))', 4],
  ["prints, and sets an exit code", '(console.log("noise"), (process.exitCode = 0), false)', 1],
])("a check that %s decides neither the exit code nor what is on stdout", async (_name, code, exit) => {
  const files = { ...recorded("a", ["yes"]), "m.mjs": `export default () => ${code};` };
  const app = quiz(1, files, { checks: [{ type: "module", module: "m.mjs" }] });
  expect((await app.json("evaluate", "a.yaml")).exit).toBe(exit);
});

test("terminal escapes in a model's reply are spelt out wherever it is shown", async () => {
  const app = quiz(1, recorded("a", ["\x1b[2J\x9b1m\r\x07\nPASS"]));
  for (const command of ["evaluate a.yaml", "show v1 --case q0", "show v1 --case q0 --json"]) {
    const { stdout } = await app.run(...command.split(" "));
    expect(stdout).toContain("[2J");
    expect(stdout).not.toMatch(/(?!\n)\p{Cc}|^\s*PASS/mu);
  }
});

test("the built library gives the documents that the command prints", async () => {
  const { openGate, GateError } = await import(pathToFileURL(packagePath("dist", "index.js")).href);
  const app = quiz(1, recorded("a", ["yes"]));
  const gate = await openGate({ cwd: app.folder, env: {} });
  try {
    const { digest } = await gate.register("a.yaml");
    expect(await gate.register("./a.yaml")).toMatchObject({ version: "v1", digest, created: false });
    expect((await gate.evaluate(digest.slice(7, 19))).verdict).toBe("pass");
    expect(await app.json("log")).toEqual({ exit: 0, ...(await gate.log()) });
    await expect(gate.show("v2")).rejects.toBeInstanceOf(GateError);
  } finally {
    await gate.close();
  }
});
