import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { packagePath } from "../registry/package-root.ts";

/** An object is written as YAML, and a list in a .jsonl file as lines. */
function serialise(name, content) {
  if (typeof content === "string" || content instanceof Uint8Array) return content;
  if (name.endsWith(".jsonl")) return content.map((row) => `${JSON.stringify(row)}\n`).join("");
  return name.endsWith(".json") ? JSON.stringify(content, null, 2) : stringify(content);
}

/** A user's project in a temporary folder, which goes when the test ends. `env` can be added to at any time. */
export function project(files = {}, env = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "gate-test-")));
  const running = new Set();
  onTestFinished(async () => {
    for (const { child } of running) child.kill("SIGKILL");
    await Promise.all([...running].map(({ done }) => done));
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  const inherited = Object.entries(process.env).filter(([name]) => !/^(GATE_|GITHUB_|ANTHROPIC_|OTEL_)/.test(name));

  function write(more) {
    for (const [name, content] of Object.entries(more)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), serialise(name, content));
    }
  }

  /** Starts the built command. `done` resolves to its exit code and what it printed. */
  function start(...args) {
    const environment = { ...Object.fromEntries(inherited), GATE_ACTOR: "tester", ...env };
    const child = spawn(process.execPath, [packagePath("dist", "cli.js"), ...args], { cwd: folder, env: environment });
    const done = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]).then(
      ([stdout, stderr, [exit]]) => ({ exit, stdout, stderr }),
    );
    running.add({ child, done });
    return { child, done };
  }

  write(files);
  return {
    folder,
    env,
    write,
    start,
    run: (...args) => start(...args).done,
    /** Runs a command with --json, and gives the document with `exit` added. */
    async json(...args) {
      const { exit, stdout } = await start(...args, "--json").done;
      return { exit, ...JSON.parse(stdout) };
    },
  };
}

/** A copy of one of the projects in fixtures/, with gate's own packages installed beside it. */
export function example(name, env = {}) {
  const copy = project({}, env);
  cpSync(packagePath("fixtures", name), copy.folder, { recursive: true, filter: (path) => !path.endsWith(".gate") });
  symlinkSync(packagePath("node_modules"), join(copy.folder, "node_modules"), "junction");
  return copy;
}
