import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { transform } from "esbuild";
import type { Aim, Point } from "./aim.ts";
import type { Ended, Project } from "./project.ts";

const TRIPWIRE = readFileSync(new URL("tripwire.ts", import.meta.url), "utf8");
const REPORT = /^tripwire (\w+) (\S+)\n/gm;

export interface Wired extends Ended {
  /** Those that it reached, in order. */
  points: Point[];
  /** Whether SQLite's last call never returned. Postgres gives no such sign. */
  isInCall: boolean;
}

/** Runs a command with the tripwire in it. Loading that through tsx would take longer than the command does. */
export async function runWired(project: Project, args: string[], aim: Aim | null): Promise<Wired> {
  const { code } = await transform(TRIPWIRE, { loader: "ts", minify: true, define: { AIM: JSON.stringify(aim) } });
  const preload = `--import=data:text/javascript;base64,${Buffer.from(code).toString("base64")}`;
  const ended = await project.start(args, ["env", `NODE_OPTIONS=${preload}`]).done;
  const reports = [...ended.stderr.matchAll(REPORT)].map(([, kind = "", atMs]) => ({ kind, atMs: Number(atMs) }));
  const own = reports.filter(({ kind }) => kind !== "killed");
  assert(ended.exit !== null || own.length < reports.length, `gate ${args.join(" ")} hung or crashed: ${ended.stderr}`);
  const passed = own.filter(({ kind }) => kind !== "returned");
  const points = passed.map(({ kind, atMs }, index) => {
    return { kind, atMs, nth: passed.slice(0, index + 1).filter((point) => point.kind === kind).length };
  });
  const isInCall = passed.length < own.length && own.at(-1)?.kind !== "returned";
  return { ...ended, stderr: ended.stderr.replace(REPORT, ""), points, isInCall };
}
