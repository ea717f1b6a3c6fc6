// Installs gate as users do, from a tarball and from a git URL, outside the checkout, and uses it on each supported Node.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { MB } from "../registry/files/text.ts";
import { packagePath } from "../registry/package-root.ts";

const NODES = ["20.19.0", "24"];
const MOST_MB = 100;
const CONSUMER = `import { openGate } from "gate";
import { createClient } from "gate/client";
const gate = await openGate();
const verdict: "pass" | "block" | "inconclusive" = (await gate.evaluate("bundle.yaml")).verdict;
// @ts-expect-error The types are real, and not any.
(await gate.status()).generation.length;
await gate.close();
console.log(verdict, typeof createClient);
`;

const home = mkdtempSync(join(tmpdir(), "gate-package-"));
const env = { ...process.env, GATE_DATABASE_URL: "", GITHUB_STEP_SUMMARY: "" };

function npm(cwd: string, ...args: string[]): string {
  return execFileSync(process.execPath, [String(process.env.npm_execpath), ...args], {
    cwd,
    encoding: "utf8",
    stdio: "pipe",
  });
}

function install(name: string, spec: string): string {
  const folder = join(home, name);
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), '{ "private": true, "type": "module" }');
  npm(folder, "install", "--no-audit", "--no-fund", spec);
  return folder;
}

function megabytes(folder: string): number {
  return (
    readdirSync(folder, { recursive: true, encoding: "utf8" }).reduce(
      (sum, path) => sum + lstatSync(join(folder, path)).size,
      0,
    ) / MB
  );
}

async function use(installed: string, node: string, cwd: string): Promise<void> {
  const cli = join(installed, "node_modules", "gate", "dist", "cli.js");
  const run = (exit: number, ...args: string[]): string => {
    const { status, stdout, stderr } = spawnSync(node, args, { cwd, env, encoding: "utf8" });
    assert.equal(status, exit, `${args.join(" ")}\n${stdout}${stderr}`);
    return stdout + stderr;
  };
  mkdirSync(cwd);
  run(0, cli, "init");
  run(0, cli, "adopt", "bundle.yaml");
  assert.match(run(1, cli, "evaluate", "candidate.yaml"), /^BLOCK/);
  assert.match(run(0, cli, "demo"), /The controller rolled back/);
  writeFileSync(join(cwd, "llama.yaml"), '{ model: { provider: llama, file: model.gguf }, prompt: "{{ ticket }}" }');
  writeFileSync(join(cwd, "model.gguf"), "GGUF");
  Object.assign(env, { GATE_MODELS_DIR: join(home, "models") });
  assert.match(run(2, cli, "evaluate", "llama.yaml"), /needs node-llama-cpp/);

  writeFileSync(join(cwd, "app.ts"), CONSUMER);
  run(
    0,
    packagePath("node_modules", "typescript", "bin", "tsc"),
    "app.ts",
    "--strict",
    "--module",
    "nodenext",
    "--target",
    "es2023",
    "--skipLibCheck",
  );
  assert.match(run(0, "app.js"), /^pass function/);

  const server = spawn(node, [cli, "serve", "--port", "0"], { cwd, env, stdio: ["ignore", "ignore", "pipe"] });
  try {
    const [line] = await once(createInterface(server.stderr), "line");
    const url = /http:\/\/[\d.:]+/.exec(line)?.[0];
    const body = JSON.stringify({ input: { ticket: "The site is down" } });
    assert.match(
      await (await fetch(`${url}/v1/agents/support/runs`, { method: "POST", body })).text(),
      /"output":"incident"/,
    );
    assert.match(await (await fetch(`${url}/`)).text(), /<script/);
  } finally {
    server.kill();
    await once(server, "close");
  }
}

try {
  npm(packagePath(), "pack", "--pack-destination", home);
  const tarball = join(home, readdirSync(home).find((name) => name.endsWith(".tgz")) ?? "");
  const installs = { tarball: install("tarball", tarball), git: install("git", `git+${pathToFileURL(packagePath())}`) };
  for (const [source, folder] of Object.entries(installs)) {
    const size = megabytes(join(folder, "node_modules"));
    console.log(`From a ${source === "git" ? "git URL" : source}: ${size.toFixed(0)} MB`);
    assert.ok(size < MOST_MB, `over ${MOST_MB} MB`);
    assert.ok(existsSync(join(folder, "node_modules", ".bin", "gate")));
  }
  for (const version of NODES) {
    // The package named for this platform holds the program itself, and needs no install script.
    const name = `node-${process.platform}-${process.arch}`;
    const node = join(install(`node-${version}`, `${name}@${version}`), "node_modules", name, "bin", "node");
    for (const [source, folder] of Object.entries(installs)) {
      await use(folder, node, join(folder, `project-${version}`));
      console.log(`ok  ${source}, Node ${execFileSync(node, ["--version"], { encoding: "utf8" }).trim()}`);
    }
  }
} finally {
  rmSync(home, { recursive: true, force: true });
}
