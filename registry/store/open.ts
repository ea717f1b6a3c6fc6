import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { badInput } from "../errors.ts";
import type { Engine } from "./engine.ts";
import { migrate } from "./migrate.ts";
import { storeFailure } from "./queries.ts";
import { type Store, storeOn } from "./store.ts";

/** Opens Postgres if there is a `databaseUrl`, or else SQLite in `stateFolder`. Either way, the folder is made. */
export async function openStore(stateFolder: string, databaseUrl: string | undefined): Promise<Store> {
  let engine: Engine | undefined;
  try {
    mkdirSync(stateFolder, { recursive: true, mode: 0o700 });
    if (!existsSync(join(stateFolder, ".gitignore"))) writeFileSync(join(stateFolder, ".gitignore"), "*\n");
    engine = databaseUrl
      ? (await import("./postgres.ts")).openPostgres(postgresUrl(databaseUrl))
      : await (await import("./sqlite.ts")).openSqlite(join(stateFolder, "gate.db"));
    await migrate(engine);
    return storeOn(engine);
  } catch (error) {
    await engine?.close();
    throw storeFailure(engine?.name ?? stateFolder, error);
  }
}

function postgresUrl(text: string): URL {
  if (/^postgres(ql)?:\/\//.test(text) && URL.canParse(text)) return new URL(text);
  throw badInput("invalid_input", "GATE_DATABASE_URL must look like postgres://user:password@host:5432/database.");
}
