import { execSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agentProject, linesOf, tryOut } from "../../testing/agents.ts";
import { open } from "../../testing/library.ts";
import { project } from "../../testing/project.ts";

const BUNDLE = { run: { module: "agent.mjs" }, inputs: ["reply"], effects: "none" };
const checks = [{ type: "equals", value: "1.0.0" }];
const scores = ({ baseline, candidate }) => [baseline.score, candidate.score];

test("after an upgrade, the baseline still runs on the packages of its own lock file", async () => {
  const npm = { npm_config_offline: "true", npm_config_cache: project().folder, npm_config_update_notifier: "false" };
  const files = {
    "package.json": { name: "app" },
    "agent.mjs": 'import output from "dep"; export default () => ({ output });',
  };
  const home = agentProject({ ...BUNDLE, files: ["package-lock.json", "*.tgz"] }, [{}], { files, checks, env: npm });
  const gate = await open(home);
  for (const version of ["1.0.0", "2.0.0"]) {
    home.write({ "dep/package.json": { name: "dep", version }, "dep/index.js": `module.exports = "${version}";` });
    for (const command of ["npm pack ./dep", `npm install --no-audit ./dep-${version}.tgz`])
      execSync(command, { cwd: home.folder, env: { ...process.env, ...npm }, stdio: "pipe" });
    await gate.register("a.yaml");
  }
  expect(scores(await gate.evaluate("v2", { baseline: "v1" }))).toEqual([1, 0]);
});

test("each install command has a copy of its own, runs once, and gets no live secret", async () => {
  const log = join(project().folder, "log");
  const installing = (version, more) => ({
    ...BUNDLE,
    install: ["node", "setup.cjs", version],
    secrets: { live: ["LIVE_KEY"] },
    ...more,
  });
  const files = {
    "b.yaml": installing("1.0.0", { env: { TONE: "warm" } }),
    "c.yaml": installing("2.0.0"),
    "agent.mjs":
      'import { readFileSync } from "node:fs"; export default () => ({ output: readFileSync("version", "utf8") });',
    "setup.cjs": `const fs = require("node:fs"); fs.writeFileSync("version", process.argv[2]);
      fs.appendFileSync(${JSON.stringify(log)}, process.argv[2] + (process.env.LIVE_KEY ?? "") + "\\n");`,
  };
  const gate = await open(agentProject(installing("1.0.0"), [{}], { files, checks, env: { LIVE_KEY: "live" } }));
  const { results } = await gate.evaluateMany(["b.yaml", "c.yaml"], { baseline: "a.yaml" });
  expect([results.map(scores), linesOf(log)]).toEqual([
    [
      [1, 1],
      [1, 0],
    ],
    ["1.0.0", "2.0.0"],
  ]);
});

test("a failed install stops the run", async () => {
  const bundle = { ...BUNDLE, install: ["node", "-e", "process.exit(1)"] };
  await expect(
    tryOut(bundle, [{}], { files: { "agent.mjs": "export default () => ({ output: 1 });" } }),
  ).rejects.toMatchObject({ code: "install_failed" });
});
