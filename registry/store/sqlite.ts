import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { type Client, createClient, type InValue } from "@libsql/client/sqlite3";
import { drizzle } from "drizzle-orm/libsql/sqlite3";
import { sql } from "drizzle-orm/sql";
import { SQLiteAsyncDialect } from "drizzle-orm/sqlite-core";
import { codeOf } from "../errors.ts";
import type { Engine } from "./engine.ts";

const BUSY_TIMEOUT_MS = 60_000;

export async function openSqlite(path: string): Promise<Engine> {
  const settings = { url: pathToFileURL(path).href, timeout: BUSY_TIMEOUT_MS, concurrency: 1 };
  const [client, quickClient] = [createClient(settings), createClient(settings)];
  await useWriteAheadLog(client);
  await quickClient.executeMultiple("pragma synchronous = normal");
  const [db, quickDb] = [drizzle(client), drizzle(quickClient)];
  return {
    dialect: "sqlite",
    name: path,
    select: (query) => db.all(query),
    write: async (query) => (await db.run(query)).rowsAffected,
    writeQuickly: async (query) => (await quickDb.run(query)).rowsAffected,
    script: (statements) => client.executeMultiple(`begin immediate; ${statements}; commit;`),
    items: (list) => sql`json_each(${JSON.stringify(list)})`,
    async snapshot(work) {
      const transaction = await client.transaction("read");
      const dialect = new SQLiteAsyncDialect();
      const select: Engine["select"] = async (query) => {
        const { sql: text, params } = dialect.sqlToQuery(query);
        return (await transaction.execute({ sql: text, args: params as InValue[] })).rows.map((row) => ({ ...row }));
      };
      await work(select).finally(() => transaction.close());
    },
    hasTable: async (name) => (await db.all(sql`select 1 from sqlite_master where name = ${name}`)).length > 0,
    async close() {
      quickClient.close();
      client.close();
    },
  };
}

/** SQLite does not wait for this one lock, so two processes that create a store together must ask again. */
async function useWriteAheadLog(client: Client): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await client.executeMultiple("pragma journal_mode = wal");
    } catch (error) {
      if (codeOf(error) !== "SQLITE_BUSY" || attempt === 100) throw error;
      await sleep(attempt);
    }
  }
}
