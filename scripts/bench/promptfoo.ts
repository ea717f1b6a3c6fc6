import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod";
import { cacheFolder } from "../weights.ts";
import type { Command } from "./measure.ts";
import { isOffline } from "./offline.ts";

export const PROMPTFOO_VERSION = "0.126.0";
/** promptfoo needs a newer Node than gate does. */
const NODE_VERSION = "22.24.0";

const FOLDER = resolve(process.env.GATE_BENCH_PROMPTFOO || cacheFolder(`promptfoo-${PROMPTFOO_VERSION}`));
const NODE = join(FOLDER, "node_modules", "node", "bin", "node");
const PACKAGE = join(FOLDER, "node_modules", "promptfoo");

/** Installs promptfoo outside the project on first use, in the folder that GATE_BENCH_PROMPTFOO names or in a cache. */
export function installPromptfoo(): void {
  if (!existsSync(NODE) || !existsSync(PACKAGE)) {
    console.error(`Installing promptfoo ${PROMPTFOO_VERSION} in ${FOLDER}. This happens once.`);
    mkdirSync(FOLDER, { recursive: true });
    if (!existsSync(join(FOLDER, "package.json"))) writeFileSync(join(FOLDER, "package.json"), '{ "private": true }\n');
    const packages = [`promptfoo@${PROMPTFOO_VERSION}`, `node@${NODE_VERSION}`];
    const args = ["install", "--prefix", FOLDER, "--no-audit", "--no-fund", "--loglevel=error", ...packages];
    const { status } = spawnSync("npm", args, { cwd: FOLDER, stdio: ["ignore", 2, 2] });
    if (status !== 0) throw new Error(`promptfoo could not be installed in ${FOLDER}.`);
  }
  const manifest = JSON.parse(readFileSync(join(PACKAGE, "package.json"), "utf8"));
  const { version } = z.object({ version: z.string() }).parse(manifest);
  if (version !== PROMPTFOO_VERSION) throw new Error(`${FOLDER} has promptfoo ${version}, not ${PROMPTFOO_VERSION}.`);
}

/** It keeps its store in `folder`. By default promptfoo reports usage to its maker, so it is never run with a network. */
export function promptfooCommand(args: string[], folder: string): Command {
  if (!isOffline()) throw new Error("promptfoo is run only where loopback is the whole network.");
  return {
    node: NODE,
    args: [join(PACKAGE, "dist", "src", "entrypoint.js"), ...args],
    env: {
      PROMPTFOO_DISABLE_TELEMETRY: "1",
      PROMPTFOO_DISABLE_UPDATE: "1",
      PROMPTFOO_CONFIG_DIR: join(folder, "promptfoo"),
    },
  };
}
