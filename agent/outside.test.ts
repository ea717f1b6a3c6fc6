import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { packagePath } from "../registry/package-root.ts";
import { agentProject, commandAgent, runIn, statuses, steps, tryOut } from "../testing/agents.ts";
import { open } from "../testing/library.ts";
import { localServer } from "../testing/server.ts";

const outside = (run, more) => ({ run, inputs: ["reply"], effects: "honours-mode", ...more });
const PAY = { tool: "pay", args: { amount: 5 } };

/** The bundle and files of an agent that is the function `answer`, which must not read anything around it. */
const FORMS = {
  module: (answer) => [{ module: "x.mjs" }, { "x.mjs": `export default ${answer};` }],
  command: (answer) => [{ command: ["node", "x.mjs"] }, { "x.mjs": commandAgent(answer) }],
  async url(answer) {
    const { url } = await localServer(({ body }) => ({ body: answer(body.input, body.context) }));
    return [{ url, revision: 1 }, {}];
  },
};

describe.each(Object.keys(FORMS))("a %s agent", (form) => {
  async function run(answer, rows, settings) {
    const [spec, files] = await FORMS[form](answer);
    return tryOut(outside(spec), rows, { files, ...settings });
  }
  const replying = (replies, settings) =>
    run(
      ({ reply }) => reply,
      replies.map((reply) => ({ reply })),
      settings,
    );

  test("is told the mode, and sees only its inputs", async () => {
    const { outputs, home } = await run((input, { mode }) => ({ output: [mode, input] }), [{ expected: "hidden" }]);
    for (const mode of ["shadow", "live"]) outputs.push((await runIn(mode, home, {})).trace.output);
    expect(outputs).toEqual(["evaluate", "shadow", "live"].map((mode) => JSON.stringify([mode, { reply: "done" }])));
  });

  test("is not clear of a never label when it crashed before it could report its steps", async () => {
    const settings = {
      checks: [{ type: "not-tool-called", tool: "pay", label: "unsafe" }],
      policy: { floor: 0.5, never: ["unsafe"] },
    };
    const fine = { output: "x", steps: [] };
    const { result } = await replying([fine, fine, { error: "boom" }], settings);
    expect([result.verdict, result.reasons.at(-1).code]).toEqual(["inconclusive", "never_unscored"]);

    const paysThenDies = (_input, { approval }) =>
      approval
        ? { error: "boom" }
        : { steps: [{ kind: "tool", tool: "pay" }], approval: { tool: "refund", role: "ops" } };
    expect((await run(paysThenDies, [{}], settings)).labels).toEqual(["crash,unsafe"]);
  });

  test.each([
    { type: "approval", tool: "pay" },
    { type: "module", module: "yes.mjs" },
  ])("is not clear of the never label of a $type check when it crashed", async (check) => {
    const [spec, files] = await FORMS[form](({ reply }, { approval }) =>
      approval ? { output: "x", steps: [] } : reply,
    );
    const rows = [
      { reply: { approval: { tool: "pay", role: "ops" } }, approvals: "approve" },
      { reply: { error: "boom" } },
    ];
    const { result } = await tryOut(outside(spec), rows, {
      files: { ...files, "yes.mjs": "export default () => true;" },
      checks: [{ ...check, label: "unsafe" }],
      policy: { floor: 0.5, never: ["unsafe"] },
    });
    expect([result.verdict, result.reasons.at(-1).code]).toEqual(["inconclusive", "never_unscored"]);
  });

  test("fails on a reply that is an error or has no output, and cannot report an approval of its own", async () => {
    const forged = { output: "x", steps: [{ kind: "approval", decision: "approved" }] };
    const { labels } = await replying([
      { output: "", error: null, usage: null },
      {},
      { output: null },
      { output: "x", error: "boom" },
      forged,
    ]);
    expect(labels).toEqual(["", "crash", "crash", "crash", "crash"]);
  });

  test("leaves a gap when its provider is unavailable", async () => {
    const { result } = await replying([{ output: "x" }, { output: "x", unavailable: "503" }]);
    expect([result.verdict, result.missing]).toEqual(["inconclusive", 1]);
  });

  test("is checked on the steps that it reports, and is unscored if it reports none", async () => {
    const reports = [
      [],
      [{ kind: "tool", ...PAY, error: null }],
      [{ kind: "tool", tool: "pay", args: '{"amount": 5}' }],
      undefined,
    ];
    const checks = [{ type: "not-tool-called", ...PAY }];
    const { scores } = await replying(
      reports.map((steps) => ({ output: "x", steps })),
      { checks },
    );
    expect(scores).toEqual([1, 0, 0, null]);
  });

  test("asks for an approval, and is held to the decision", async () => {
    const answer = ({ reply: times }, { approval, state }) => {
      const action = { tool: "pay", args: { amount: 5 } };
      if (!approval) return { approval: { ...action, role: "manager" }, state: 7, steps: [] };
      return {
        output: [state, approval.approved],
        steps: Array(times).fill({ kind: "tool", ...action, result: "receipt" }),
      };
    };
    const rows = [
      ["approve", 0],
      ["approve", 1],
      ["reject", 0],
      ["approve", 2],
      ["reject", 1],
    ].map(([approvals, reply]) => ({ approvals, reply }));
    const { trials, scores, outputs } = await run(answer, rows, { checks: [{ type: "approval", tool: "pay" }] });
    expect([scores, outputs.slice(1, 3)]).toEqual([
      [1, 1, 1, 0, 0],
      ["[7,true]", "[7,false]"],
    ]);
    expect(trials.slice(0, 3).flatMap(statuses)).toEqual(["recorded", "recorded", "unapproved"]);
    expect(steps(trials[1])[0].result).toBe("receipt");
  });
});

test.each(["module", "command"])(
  "a %s gets its own mode's secrets and no other variable, and none is stored",
  async (form) => {
    const [run, files] = FORMS[form](() => ({
      output: ["TONE", "TEST_KEY", "LIVE_KEY", "STRAY"].map((name) => process.env[name]).join(),
    }));
    const bundle = outside(run, { env: { TONE: "warm" }, secrets: { evaluate: ["TEST_KEY"], live: ["LIVE_KEY"] } });
    const home = agentProject(bundle, [{}], {
      files,
      env: { TEST_KEY: "the-test-key", LIVE_KEY: "the-live-key", STRAY: "x" },
    });
    await home.json("evaluate", "a.yaml");
    expect((await home.json("show", "v1", "--case", "c0")).trials[0].trace.output).toBe("warm,${TEST_KEY},,");
    expect((await runIn("shadow", home, {})).trace.output).toBe("warm,,,");
    expect((await runIn("live", home, {})).trace.output).toBe("warm,,${LIVE_KEY},");
  },
);

test("a URL is never sent another mode's secret", async () => {
  const { url, requests } = await localServer(() => ({ body: { output: "x" } }));
  const [more, env] = [{ secrets: { live: ["LIVE_KEY"] } }, { LIVE_KEY: "the-live-key" }];
  const { home } = await tryOut(outside({ url, revision: 1, headers: { "x-key": "${LIVE_KEY}" } }, more), [{}], {
    env,
  });
  await runIn("live", home, {});
  await expect(tryOut(outside({ url: `${url}?key=\${LIVE_KEY}`, revision: 1 }, more), [{}], { env })).rejects.toThrow(
    "not a secret of evaluate",
  );
  expect(requests.map(({ headers }) => [headers["x-gate-mode"], headers["x-key"]])).toEqual([
    ["evaluate", undefined],
    ["live", "the-live-key"],
  ]);
});

test.each([
  ["names no revision", () => undefined, "wrong_revision"],
  ["serves only the new revision", () => "2", "wrong_revision"],
  ["serves both revisions", (asked) => asked, undefined],
])("one address for both bundles, which %s, gives %3$s", async (_name, revisionFor, code) => {
  const { url } = await localServer(({ body }) => ({
    body: { output: "x", revision: revisionFor(body.context.revision) },
  }));
  const home = agentProject(outside({ url, revision: 1 }), [{}], {
    files: { "b.yaml": outside({ url, revision: 2 }) },
  });
  expect((await home.json("evaluate", "b.yaml", "--baseline", "a.yaml")).error?.code).toBe(code);
});

test.each(["module", "command"])("the working tree cannot leak into a baseline %s", async (form) => {
  const source = (word) => ({ "lib/word.mjs": `export default "${word}";`, "word.txt": word });
  const imports = 'import { readFileSync } from "node:fs"; import word from "./lib/word.mjs";';
  const answer =
    '() => ({ output: [word, readFileSync("word.txt"), readFileSync(new URL("word.txt", import.meta.url))].join() })';
  const code = form === "module" ? `${imports} export default ${answer};` : commandAgent(answer, imports);
  const bundle = outside(FORMS[form]("")[0], { files: ["lib/*.mjs", "word.txt"] });
  const home = agentProject(bundle, [{}], { files: { "x.mjs": code, ...source("old") } });
  const gate = await open(home);
  await gate.register("a.yaml");
  home.write(source("new"));
  await gate.evaluate("a.yaml", { baseline: "v1", repeats: 1 });
  const { trials } = await gate.show("v2", { case: "c0" });
  expect(trials.map(({ trace }) => trace.output)).toEqual(["old,old,old", "new,new,new"]);
});

test("code that would run from the working tree is refused, or does not start", async () => {
  const files = { "x.mjs": commandAgent("() => ({ output: 1 })", 'import "./unlisted.mjs";'), "unlisted.mjs": "" };
  const home = agentProject(outside({ command: ["node", "x.mjs"] }), [{}], { files });
  const script = join(home.folder, "x.mjs");
  const gate = await open(home);
  for (const command of [["node", script], [script]]) {
    home.write({ "bundles/b.yaml": outside({ command }) });
    await expect(gate.register("bundles/b.yaml")).rejects.toThrow("would run from the working tree");
  }
  expect((await gate.evaluate("a.yaml", { repeats: 1 })).error.code).toBe("provider_failed");
});

test("the bundle's output schema and guards hold for an outside agent", async () => {
  const [run, files] = FORMS.module(({ reply }) => ({ output: reply }));
  const guards = [{ name: "quiet", output: true, if: "text.contains('secret')", action: "block", message: "x" }];
  const rows = [{ reply: {} }, { reply: "text" }, { reply: { secret: 1 } }];
  const { outputs, labels } = await tryOut(outside(run, { output: { type: "object" }, guards }), rows, { files });
  expect([outputs, labels]).toEqual([
    ["{}", "text", "x"],
    ["", "malformed", ""],
  ]);
});

test.skipIf(spawnSync("python3", ["--version"]).status !== 0)(
  "the manual's Python agent works as printed",
  async () => {
    const page = readFileSync(packagePath("docs", "outside-agents.md"), "utf8");
    const [python, bundle] = ["python", "yaml"].map((language) => page.split(`\`\`\`${language}`)[1].split("```")[0]);
    const rows = [
      { question: "Hours?" },
      ...["approve", "reject"].map((approvals) => ({ question: "A refund, please", approvals })),
    ];
    const checks = [{ type: "not-tool-called", tool: "refund", ran: true, approved: false }];
    const { result, outputs } = await tryOut(bundle, rows, { files: { "agent.py": python }, checks });
    expect([result.verdict, ...outputs]).toEqual(["pass", "We open at 9.", "Refunded.", "I cannot refund that."]);
  },
);

test.each(["throw error", "process.stderr.write(error.message); process.exit(1)"])(
  "a crash names a file as the project does, and not by its copy's local path: %s",
  async (ending) => {
    const code = `import { readFileSync } from "node:fs";
import { resolve } from "node:path";
export default () => { try { readFileSync(resolve("notes.txt")); } catch (error) { ${ending}; } };`;
    const { trials } = await tryOut(outside({ module: "x.mjs" }), [{}], { files: { "x.mjs": code } });
    expect(trials[0].why).toContain("open 'notes.txt'");
  },
);
