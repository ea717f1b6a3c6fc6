import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { buildSync } from "esbuild";
import { packagePath } from "../../registry/package-root.ts";
import { median } from "./report.ts";

export interface Command {
  /** The Node to run. The default is this one. */
  node?: string;
  args: string[];
  env?: Record<string, string>;
}

export interface Cost {
  seconds: number;
  /** The sum of the peaks of the process and of any Node processes that it started. */
  peakMb: number;
}

export interface Measured extends Cost {
  exit: number | null;
  stdout: string;
  stderr: string;
}

/** Compiles one of the scripts in this folder to plain JavaScript, so that tsx is no part of what is measured. */
export function compileScript(name: string, folder: string, format: "esm" | "cjs" = "esm"): string {
  const outfile = join(folder, `${name}.${format === "esm" ? "mjs" : "cjs"}`);
  const entryPoints = [packagePath("scripts", "bench", `${name}.ts`)];
  buildSync({ entryPoints, outfile, bundle: true, platform: "node", format });
  return outfile;
}

/** Runs a Node process from start to exit in `cwd`, a scratch folder. gate's settings are not inherited. */
export async function measure({ node = process.execPath, args, env }: Command, cwd: string): Promise<Measured> {
  const memoryFile = join(cwd, "peak-memory.txt");
  writeFileSync(memoryFile, "");
  const environment = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^GATE_|^OTEL_|_PROXY$/i.test(name))),
    ...env,
    BENCH_MEMORY_FILE: memoryFile,
    NODE_OPTIONS: `--require ${JSON.stringify(compileScript("peak-memory", cwd, "cjs"))}`,
  };
  const startMs = performance.now();
  const child = spawn(node, args, { cwd, env: environment, stdio: ["ignore", "pipe", "pipe"] });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  const seconds = (performance.now() - startMs) / 1000;
  const peaksKib = readFileSync(memoryFile, "utf8").split("\n").filter(Boolean).map(Number);
  if (peaksKib.length === 0) throw new Error(`${args[0]} died (${child.signalCode ?? child.exitCode}):\n${stderr}`);
  const peakMb = (peaksKib.reduce((sum, peak) => sum + peak) * 1024) / 1e6;
  return { seconds, peakMb, exit: child.exitCode, stdout, stderr };
}

/** The median time, and the highest memory. */
export function summarise(runs: readonly Cost[]): Cost {
  return { seconds: median(runs.map(({ seconds }) => seconds)), peakMb: Math.max(...runs.map(({ peakMb }) => peakMb)) };
}
