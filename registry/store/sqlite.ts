import { setTimeout as sleep } from "node:timers/promises";
import { type SQL, sql } from "drizzle-orm/sql";
import { SQLiteSyncDialect } from "drizzle-orm/sqlite-core";
import Database from "libsql";
import { codeOf } from "../errors.ts";
import type { Engine } from "./engine.ts";

const BUSY_TIMEOUT_MS = 60_000;
/** A longer statement has a parameter for each of many rows, and seldom comes again. */
const LONGEST_KEPT = 1000;

interface Connection extends Pick<Engine, "select" | "write"> {
  database: Database.Database;
}

export async function openSqlite(path: string, timeout = BUSY_TIMEOUT_MS): Promise<Engine> {
  const { database, select, write } = connect(path, timeout);
  await useWriteAheadLog(database);
  const quick = connect(path, timeout);
  quick.database.exec("pragma synchronous = normal");
  return {
    dialect: "sqlite",
    name: path,
    select,
    write,
    writeQuickly: quick.write,
    script: async (statements) => void underLock(database, () => database.exec(statements)),
    items: (list) => sql`json_each(${JSON.stringify(list)})`,
    async snapshot(work) {
      const view = connect(path, timeout);
      view.database.exec("begin");
      await work(view.select).finally(() => {
        view.database.exec("rollback");
        view.database.close();
      });
    },
    hasTable: async (name) => (await select(sql`select 1 from sqlite_master where name = ${name}`)).length > 0,
    async close() {
      quick.database.close();
      database.close();
    },
  };
}

/** Preparing a statement costs more than most queries do, so each is kept until it fails. */
function connect(path: string, timeout: number): Connection {
  const database = new Database(path, { timeout });
  const dialect = new SQLiteSyncDialect();
  const prepared = new Map<string, Database.Statement>();

  async function execute<T>(query: SQL, use: (statement: Database.Statement, params: unknown[]) => T): Promise<T> {
    if (!database.open) throw new Error("it has been closed");
    const { sql: text, params } = dialect.sqlToQuery(query);
    const statement = prepared.get(text) ?? database.prepare(text);
    prepared.delete(text);
    const result = use(statement, params);
    if (text.length <= LONGEST_KEPT) prepared.set(text, statement);
    return result;
  }

  return {
    database,
    select: (query) => execute(query, (statement, params) => statement.all(params)),
    write: (query) => execute(query, (statement, params) => underLock(database, () => statement.run(params).changes)),
  };
}

/** The lock is taken apart: a prepared statement that times out on it stays open, and no later write would commit. */
function underLock<T>(database: Database.Database, work: () => T): T {
  database.exec("begin immediate");
  try {
    const result = work();
    database.exec("commit");
    return result;
  } finally {
    if (database.inTransaction) database.exec("rollback");
  }
}

/** SQLite does not wait for this one lock, so two processes that create a store together must ask again. */
async function useWriteAheadLog(database: Database.Database): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      database.exec("pragma journal_mode = wal");
      return;
    } catch (error) {
      if (!String(codeOf(error)).startsWith("SQLITE_BUSY") || attempt === 100) throw error;
      await sleep(attempt);
    }
  }
}
