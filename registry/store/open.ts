import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { badInput } from "../errors.ts";
import type { Engine } from "./engine.ts";
import { migrate } from "./migrate.ts";
import { storeFailure } from "./queries.ts";
import { type Store, storeOn } from "./store.ts";

/** The address is not quoted, since it may hold a password. */
export function badAddress(subject = "A database's address"): Error {
  return badInput("invalid_input", `${subject} must look like postgres://user:password@host:5432/database.`);
}

export function isDatabaseUrl(location: string): boolean {
  return /^postgres(ql)?:\/\//.test(location);
}

export function storeLocation(stateFolder: string, databaseUrl: string | undefined): string {
  if (databaseUrl && !isDatabaseUrl(databaseUrl)) throw badAddress("GATE_DATABASE_URL");
  return databaseUrl || join(stateFolder, "gate.db");
}

/** Opens Postgres if there is a `databaseUrl`, or else SQLite in `stateFolder`. Either way, the folder is made. */
export async function openStore(stateFolder: string, databaseUrl: string | undefined): Promise<Store> {
  try {
    mkdirSync(stateFolder, { recursive: true, mode: 0o700 });
    if (!existsSync(join(stateFolder, ".gitignore"))) writeFileSync(join(stateFolder, ".gitignore"), "*\n");
  } catch (error) {
    throw storeFailure(stateFolder, error);
  }
  return storeOn(await openEngine(storeLocation(stateFolder, databaseUrl)));
}

/** `location` is a postgres:// address, or the path of a SQLite file. `prepare` makes it a store, if it is none yet. */
export async function openEngine(location: string, prepare = migrate): Promise<Engine> {
  if (isDatabaseUrl(location) && !URL.canParse(location)) throw badAddress();
  let engine: Engine | undefined;
  try {
    engine = isDatabaseUrl(location)
      ? (await import("./postgres.ts")).openPostgres(new URL(location))
      : await (await import("./sqlite.ts")).openSqlite(location);
    await prepare(engine);
    return engine;
  } catch (error) {
    await engine?.close();
    throw storeFailure(engine?.name ?? (isDatabaseUrl(location) ? "Postgres" : location), error);
  }
}
