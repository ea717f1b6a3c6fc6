import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse as parseCsv } from "csv-parse/sync";
import { expect, test } from "vitest";
import { packagePath } from "../../registry/package-root.ts";
import { asking, open, questions, quiz, recorded, settings } from "../../testing/library.ts";
import { project } from "../../testing/project.ts";
import { chatServer } from "../../testing/server.ts";

const FILES = ["--junit", "out/j.xml", "--markdown", "out/r.md", "--html", "out/c.html"];
const read = (app, name) => readFileSync(join(app.folder, name), "utf8");
const reports = (app) => ["out/j.xml", "out/r.md", "out/c.html"].map((name) => read(app, name));
const yes = (size) => Array(size).fill("yes");
const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd, stdio: "pipe" });

function commitAll({ folder }) {
  git(folder, "init", "-b", "main");
  git(folder, "add", "-A");
  git(folder, "commit", "-m", "base");
}

test("every report leads with the decision, says what it rests on, and can be written again from the store", async () => {
  const app = quiz(3, { ...recorded("old", yes(3)), ...recorded("new", ["yes", "no", "yes"]) });
  app.env.GITHUB_STEP_SUMMARY = join(app.folder, "summary.md");
  const { exit, id } = await app.json("evaluate", "new.yaml", "--baseline", "old.yaml", ...FILES);
  expect(exit).toBe(1);
  const first = reports(app);
  for (const text of first) {
    expect(text).toMatch(
      /Block.*The score fell by 33\.3 points.*a fixture, not a real model.*Ruled out.*Not measured/s,
    );
  }
  expect(first[0]).toContain('tests="4" failures="2" errors="0"');
  expect(read(app, "summary.md")).toBe(`${first[1]}\n`);
  expect(await app.json("report", id, ...FILES)).toMatchObject({ exit: 0, verdict: "block" });
  expect(reports(app)).toEqual(first);
});

test("JUnit is clean under a pass, and inconclusive is an error", async () => {
  const rows = (size, lost) => Array.from({ length: size }, (_, n) => ({ id: `q${n}`, pass: n >= lost }));
  const app = project({ "a.jsonl": rows(400, 0), "b.jsonl": rows(400, 1), "c.jsonl": rows(3, 0) });
  expect(await app.json("compare", "a.jsonl", "b.jsonl", ...FILES)).toMatchObject({ exit: 0, lost: 1 });
  expect(read(app, "out/j.xml")).toContain('failures="0" errors="0"');
  expect(await app.json("compare", "c.jsonl", "c.jsonl", ...FILES)).toMatchObject({ exit: 3 });
  expect(read(app, "out/j.xml")).toMatch(/failures="0" errors="1".*<error .*Inconclusive/s);
  expect(read(app, "out/j.xml")).not.toContain("skipped");
});

test.each([401, 404])("a provider that answers %i is an error, in place of an older pass", async (status) => {
  const server = await chatServer(() => ({ status }));
  const app = quiz(3, { ...recorded("good", yes(3)), "down.yaml": asking(server.model()) });
  expect(await app.json("evaluate", "good.yaml", ...FILES)).toMatchObject({ exit: 0 });
  expect(await app.json("evaluate", "down.yaml", ...FILES)).toMatchObject({ exit: 4 });
  const [junit, ...pages] = reports(app);
  expect(junit).toMatch(new RegExp(`failures="0" errors="1".*<error .*${status}`, "s"));
  for (const text of pages) expect(text).toContain("No verdict");
});

test("markup, escapes and formulas from a model or a case stay text", async () => {
  const replies = [
    '<script>alert(1)</script></pre><img src=x onerror="y">',
    "]]></failure><testcase name='forged'/>&bad;",
    "```\n## Pass\n[link](http://example.com) @team",
    "\u001b[2J\u009b31m\0\ud800\uffff",
    '=HYPERLINK("http://example.com");+1\n@SUM(A1)',
  ];
  const cases = questions(5, (n) => ({ id: `<b>${n}|@team`, class: "<i>|[a](b)`" }));
  const app = quiz(5, { "cases.jsonl": cases, ...recorded("old", yes(5)), ...recorded("new", replies) });
  await app.json("evaluate", "new.yaml", "--baseline", "old.yaml", ...FILES);
  await app.json("export", "v2");
  const [junit, markdown, html] = reports(app);
  for (const text of [junit, markdown, html, read(app, "trials.csv")]) expect(text).not.toMatch(/(?![\r\n])\p{Cc}/u);
  expect(junit.match(/<testcase/g)).toHaveLength(6);
  expect(junit).not.toMatch(/&(?!#\d+;)|\uffff|\]\]>/);
  expect(html).not.toMatch(/<script|<img|<b>\d|<i>/);
  expect(html).toContain("&#60;script&#62;");
  const prose = markdown.replace(/^```text\n.*?\n```$/gms, "").replace(/`[^`\n]*`/g, "");
  expect(prose).not.toMatch(/[<[@`]|## Pass|http/);
  expect(new Set(markdown.match(/^\|.*/gm).map((line) => line.split("|").length)).size).toBe(1);
  const cells = parseCsv(read(app, "trials.csv"), { bom: true }).flat();
  expect(cells.filter((cell) => /(^|[;\n])[=+@]/.test(cell))).toEqual([]);
});

test("exported trials give compare the same verdict, and JSONL keeps a reply whole", async () => {
  const app = quiz(3, { ...recorded("old", yes(3)), ...recorded("new", ["yes", "=no\0", "yes"]) });
  const { delta } = await app.json("evaluate", "new.yaml", "--baseline", "old.yaml");
  await app.json("export", "v2", "--role", "baseline", "--out", "a.csv");
  expect(await app.json("export", "v2", "--role", "candidate", "--out", "b.jsonl")).toMatchObject({
    exit: 0,
    trials: 3,
  });
  expect(JSON.parse(read(app, "b.jsonl").split("\n")[1])).toMatchObject({ id: "q1", score: 0, output: "=no\0" });
  expect(await app.json("compare", "a.csv", "b.jsonl", "--deterministic")).toMatchObject({ exit: 1, delta });
  expect(await app.json("export", "v1")).toMatchObject({ exit: 2 });
});

test("with a git baseline, a report says that the change also loosens the rules", async () => {
  const app = quiz(4, recorded("bundle", yes(4)), { policy: { floor: 0.9, never: ["crash"] } });
  commitAll(app);
  expect(await app.json("evaluate", "bundle.yaml", "--baseline", "git:main")).toMatchObject({ loosened: [] });
  app.write({
    "gate.yaml": settings({ policy: { floor: 0.5, margin: 0.2 }, checks: [{ type: "contains", value: "e" }] }),
    "cases.jsonl": questions(3, (n) => (n === 0 ? { expected: "y" } : {})),
  });
  const { loosened } = await app.json("evaluate", "bundle.yaml", "--baseline", "git:main", ...FILES);
  expect(loosened).toEqual([
    "policy.floor went from 0.9 to 0.5.",
    "policy.margin now accepts a loss of 0.2.",
    "policy.never no longer has crash.",
    "1 case was removed: q3.",
    "1 case was edited: q0.",
    "1 check was removed or edited: equals.",
  ]);
  for (const text of reports(app)) expect(text).toMatch(/also loosens the gate.*1 case was removed/s);
});

test("with a git baseline, a report says that a judge's recorded decision was turned round", async () => {
  const model = { provider: "fixture", module: "judge.mjs" };
  const app = quiz(
    1,
    { ...recorded("bundle", yes(1)), "judge.mjs": `export default () => '{"evidence": "", "verdict": "fail"}';` },
    { checks: [{ type: "judge", model, rubric: "Polite.", decisions: "judged.jsonl" }] },
  );
  await app.json("evaluate", "bundle.yaml", "--record");
  commitAll(app);
  const evaluate = () => app.json("evaluate", "bundle.yaml", "--baseline", "git:main");
  expect(await evaluate()).toMatchObject({ exit: 1, loosened: [] });
  app.write({ "judged.jsonl": read(app, "judged.jsonl").replace('"fail"', '"pass"') });
  expect((await evaluate()).loosened).toEqual(["1 recorded decision of a judge was reversed."]);
});

test("reports of 10,000 cases are whole, and the Markdown fits a comment", async () => {
  const size = 10_000;
  const replies = Array.from({ length: size }, (_, n) => (n % 2 ? "yes" : "<&>\u0001".repeat(200)));
  const cases = questions(size, (n) => ({ class: `class ${n % 500}` }));
  const app = quiz(size, { "cases.jsonl": cases, ...recorded("old", yes(size)), ...recorded("new", replies) });
  await app.json("evaluate", "new.yaml", "--baseline", "old.yaml", "--no-stop-early");
  const gate = await open(app);
  await gate.report("v2", { junit: "out/j.xml", markdown: "out/r.md", html: "out/c.html" });
  expect(read(app, "out/j.xml")).toContain(`tests="${size + 1}"`);
  expect(read(app, "out/r.md").length).toBeLessThan(65_536);
});

test.skipIf(process.platform === "win32")(
  "the CI script fetches the base into a shallow clone, and exits as gate does",
  () => {
    const origin = quiz(3, recorded("bundle", yes(3)));
    commitAll(origin);
    const base = git(origin.folder, "rev-parse", "HEAD").toString().trim();
    git(origin.folder, "checkout", "-b", "change");
    origin.write(recorded("bundle", ["yes", "no", "yes"]));
    git(origin.folder, "commit", "-am", "change");
    const clone = project();
    git(clone.folder, "clone", "--depth=1", `file://${origin.folder}`, ".");
    const run = (env) =>
      spawnSync("bash", [packagePath("ci", "evaluate.sh")], {
        cwd: clone.folder,
        env: { PATH: process.env.PATH, GITHUB_OUTPUT: "output", ...env },
      }).status;
    expect(run({ GATE_BASE_COMMIT: base })).toBe(1);
    expect(read(clone, "output")).toBe("verdict=block\nexit-code=1\n");
    expect(run({ GATE_BASE_COMMIT: "0000000", GATE_BASE_BRANCH: "main" })).toBe(1);
    expect(JSON.parse(read(clone, "gate-reports/verdict.json"))).toMatchObject({ lost: 1, calls: 0 });
    expect(run({ GATE_BASELINE: "git:HEAD" })).toBe(0);
    expect(run({ GATE_BASE_BRANCH: "absent" })).toBe(4);
    expect(run({})).toBe(2);
  },
);
