import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Gate, openGate } from "../../gate/index.ts";
import { packagePath } from "../../registry/package-root.ts";
import { type Provider, startProvider } from "./provider.ts";

export const CASES = 40;
export const CLI = packagePath("dist", "cli.js");
/** A command that is still running after this long has hung. */
const HUNG_MS = 240_000;

export interface Ended {
  /** Null if a signal ended it. */
  exit: number | null;
  stdout: string;
  stderr: string;
}

export interface Running {
  child: ChildProcessWithoutNullStreams;
  done: Promise<Ended>;
  /** Waits for it to print this on stderr. */
  says(pattern: RegExp): Promise<string>;
}

export interface Project {
  folder: string;
  provider: Provider;
  /** Writes a bundle that calls the model of this name, and gives its file. */
  bundle(model: string, more?: object): string;
  /** Starts the built command with --json. `wrapper` is a command to run it under. */
  start(args: string[], wrapper?: string[]): Running;
  /** Opens the store afresh, as the next command would. */
  open<T>(work: (gate: Gate) => Promise<T>): Promise<T>;
}

export interface Layout {
  databaseUrl?: string | undefined;
  cases?: number;
  stages?: unknown[];
}

export async function until(what: string, isTrue: () => unknown): Promise<void> {
  for (const startMs = performance.now(); !(await isTrue()); await sleep(10))
    if (performance.now() - startMs > HUNG_MS) throw new Error(`Gave up waiting for ${what}.`);
}

function watch(child: ChildProcessWithoutNullStreams): Running {
  const said = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const)
    child[name].on("data", (chunk: Buffer) => {
      said[name] += chunk;
    });
  return {
    child,
    done: once(child, "close").then(() => ({ exit: child.exitCode, ...said })),
    async says(pattern) {
      await until(String(pattern), () => pattern.test(said.stderr) || child.exitCode !== null);
      const found = pattern.exec(said.stderr);
      if (!found) throw new Error(`It ended without saying ${pattern}:\n${said.stdout}${said.stderr}`);
      return found[0];
    },
  };
}

/** A scratch project with a provider of its own. Both go when the work ends, as do the commands that it started. */
export async function inProject<T>(layout: Layout, work: (project: Project) => Promise<T>): Promise<T> {
  const { databaseUrl, cases = CASES, stages = [] } = layout;
  const [folder, provider] = [mkdtempSync(join(tmpdir(), "gate-faults-")), await startProvider()];
  const env = { PATH: process.env.PATH, GATE_ACTOR: "faults", GATE_DATABASE_URL: databaseUrl };
  const write = (name: string, content: unknown): string => {
    writeFileSync(join(folder, name), JSON.stringify(content));
    return name;
  };
  const suite = { cases: "cases.json", checks: [{ type: "equals", value: "yes" }] };
  write("gate.yaml", { agent: "quiz", suite, policy: { repeats: 1, margin: 0.2 }, stages });
  const rows = Array.from({ length: cases }, (_, n) => ({ id: `q${n}`, question: `${n}` }));
  write("cases.json", rows);
  const started: Running[] = [];
  const { baseUrl } = provider;
  try {
    return await work({
      folder,
      provider,
      bundle: (name, more) =>
        write(`${name}.yaml`, { model: { provider: "openai", name, baseUrl }, prompt: "{{ question }}", ...more }),
      start(args, wrapper = []) {
        const [command = "", ...rest] = [...wrapper, process.execPath, CLI, ...args, "--json"];
        const running = watch(spawn(command, rest, { cwd: folder, env, timeout: HUNG_MS, killSignal: "SIGKILL" }));
        started.push(running);
        return running;
      },
      async open(look) {
        const gate = await openGate({ cwd: folder, env });
        return look(gate).finally(gate.close);
      },
    });
  } finally {
    for (const { child } of started) child.kill("SIGKILL");
    await Promise.all(started.map(({ done }) => done));
    provider.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
