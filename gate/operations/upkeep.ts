import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { sql } from "drizzle-orm/sql";
import * as z from "zod";
import { maxAgeMs } from "../../evals/policy.ts";
import { badInput, codeOf, unwritable } from "../../registry/errors.ts";
import { parse } from "../../registry/parse.ts";
import { type Contents, copyStore } from "../../registry/store/copy.ts";
import type { Engine } from "../../registry/store/engine.ts";
import { isStore, migrate } from "../../registry/store/migrate.ts";
import { badAddress, isDatabaseUrl, openEngine, storeLocation } from "../../registry/store/open.ts";
import { storeOn } from "../../registry/store/store.ts";
import { DAY_MS } from "../../registry/time.ts";
import { type Pruned, prune } from "../../stages/prune.ts";
import type { Workspace } from "../workspace.ts";

export interface CopyResult {
  from: string;
  to: string;
  rows: Contents;
  next: string;
}

const LIKE_AN_ADDRESS = /^[\w.+-]{2,}:\d*\/|^postgres(ql)?:|^[^/\\]*@.*[:/]/i;

/** Each side is a postgres:// address or a SQLite file. The one that is left out is the project's own store. */
export async function copy(
  { cwd, stateFolder, env }: Workspace,
  sides: { from?: string | undefined; to?: string | undefined },
): Promise<CopyResult> {
  const locate = (side: string | undefined): string => {
    if (side === undefined) return storeLocation(stateFolder, env.GATE_DATABASE_URL);
    if (isDatabaseUrl(side)) return side;
    if (LIKE_AN_ADDRESS.test(side)) throw badAddress();
    return resolve(cwd, side);
  };
  const [source, target] = [locate(sides.from), locate(sides.to)];
  if (source === target) throw badInput("usage", "Name another store to copy to, or from: --to or --from.");
  if (!isDatabaseUrl(source) && !existsSync(source)) throw badInput("file_not_found", `${sides.from} does not exist.`);
  const isNewFile = !isDatabaseUrl(target) && !existsSync(target);
  if (isNewFile) await createPrivately(target);
  try {
    const { from, to, rows } = await between(source, target);
    return {
      from,
      to,
      rows,
      next: sides.to && isDatabaseUrl(sides.to) ? "set GATE_DATABASE_URL, then gate status" : "gate status",
    };
  } catch (error) {
    if (isNewFile) await Promise.all(["", "-wal", "-shm"].map((ending) => rm(target + ending, { force: true })));
    throw error;
  }
}

/** A store holds prompts and replies, so it is private from its first byte. */
async function createPrivately(file: string): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, "", { flag: "wx", mode: 0o600 });
  } catch (error) {
    throw unwritable(file, error);
  }
}

/**
 * A copy gets its ledger last, so one that was cut short has none, and must not pass for a whole one.
 * A source that turns out to be some other program's database must not be given gate's tables.
 */
async function requireHistory(engine: Engine): Promise<void> {
  if (await isStore(engine)) {
    await migrate(engine);
    if ((await storeOn(engine).listAgents()).length > 0) return;
  }
  const advice = "If it is a copy, it was cut short. If not, check GATE_DATABASE_URL.";
  throw badInput("store_empty", `The store at ${engine.name} has no history. ${advice}`);
}

function openSide(location: string, prepare: typeof migrate): Promise<Engine> {
  return openEngine(location, prepare).catch((error: Error) => {
    if (codeOf(error.cause) !== "SQLITE_NOTADB") throw error;
    throw badInput("invalid_input", `${location} is not a SQLite database.`, error);
  });
}

async function between(source: string, target: string): Promise<Omit<CopyResult, "next">> {
  const from = await openSide(source, requireHistory);
  try {
    const to = await openSide(target, migrate);
    try {
      const rows = await copyStore(from, to);
      // The file must be whole without its log, since it is the file that people carry away.
      if (to.dialect === "sqlite") await to.select(sql`pragma wal_checkpoint(truncate)`);
      return { from: from.name, to: to.name, rows };
    } finally {
      await to.close();
    }
  } finally {
    await from.close();
  }
}

/** One SQLite file with the whole store as it was at one moment, whichever engine it is on and whoever is using it. */
export function backup(workspace: Workspace, file: string): Promise<CopyResult> {
  if (isDatabaseUrl(file)) throw badInput("usage", "A backup goes into a file. For a database, use gate store copy.");
  if (existsSync(resolve(workspace.cwd, file)))
    throw badInput("already_exists", `${file} exists. A backup goes into a new file.`);
  return copy(workspace, { to: file });
}

export async function pruneStore(
  workspace: Workspace,
  { days = 30 }: { days?: number | undefined } = {},
): Promise<Pruned & { next: string }> {
  const least = maxAgeMs(workspace.project.policy) / DAY_MS;
  parse(z.number().min(least, `must be at least ${least}, for as long as trials count`), days, "days");
  return { ...(await prune(workspace, Math.round(workspace.now().getTime() - days * DAY_MS))), next: "gate status" };
}
