import { drizzle } from "drizzle-orm/postgres-js";
import { sql } from "drizzle-orm/sql";
import postgres from "postgres";
import type { Engine } from "./engine.ts";

/** "gate" in ASCII. */
const MIGRATION_LOCK = 0x67617465;

export function openPostgres(url: URL): Engine {
  const client = postgres(url.href, { max: 4, connect_timeout: 10, onnotice: () => {} });
  const db = drizzle(client);
  const write: Engine["write"] = async (query) => (await db.execute(query)).count;
  return {
    dialect: "postgres",
    name: `${url.host}${url.pathname}`,
    select: (query) => db.execute(query),
    write,
    writeQuickly: write,
    async script(statements) {
      await client.begin((transaction) =>
        transaction.unsafe(`select pg_advisory_xact_lock(${MIGRATION_LOCK}); ${statements}`).simple(),
      );
    },
    items: (list) => sql`jsonb_array_elements(${JSON.stringify(list)}::text::jsonb)`,
    snapshot: (work) =>
      db.transaction((view) => work((query) => view.execute(query)), {
        isolationLevel: "repeatable read",
        accessMode: "read only",
      }),
    hasTable: async (name) => (await db.execute(sql`select 1 where to_regclass(${name}) is not null`)).length > 0,
    close: () => client.end({ timeout: 5 }),
  };
}
