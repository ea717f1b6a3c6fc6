import type { SQL } from "drizzle-orm/sql";

/** The little that differs between SQLite and Postgres. The queries themselves are written once, in the store. */
export interface Engine {
  dialect: "sqlite" | "postgres";
  /** How messages name the database. It holds no password. */
  name: string;
  select(query: SQL): Promise<unknown[]>;
  /** Gives the number of rows that were written. */
  write(query: SQL): Promise<number>;
  /** As `write`, for what can be made again: a power cut may lose the last few, and a crash of gate cannot. */
  writeQuickly(query: SQL): Promise<number>;
  /** Runs several statements as one transaction, which no other `script` overlaps. */
  script(statements: string): Promise<void>;
  /** A table with one row, `value`, for each item. A whole batch then travels as one parameter. */
  items(list: readonly unknown[]): SQL;
  /** Reads that all see the database as it was at one moment. */
  snapshot(work: (select: Engine["select"]) => Promise<void>): Promise<void>;
  hasTable(name: string): Promise<boolean>;
  close(): Promise<void>;
}
