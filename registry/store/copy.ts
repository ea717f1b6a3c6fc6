import { hash } from "node:crypto";
import { type SQL, sql } from "drizzle-orm/sql";
import * as z from "zod";
import { badInput, outOfReach } from "../errors.ts";
import type { Engine } from "./engine.ts";
import { queriesOn, storeFailure } from "./queries.ts";

type Select = Engine["select"];
const Cell = z.union([
  z.string(),
  z.number(),
  z.instanceof(Uint8Array),
  z.instanceof(ArrayBuffer).transform((bytes) => new Uint8Array(bytes)),
]);
const Row = z.record(z.string(), Cell);
type Row = z.infer<typeof Row>;

interface Table {
  name: string;
  /** The first `keyLength` are its primary key. */
  columns: string[];
  keyLength: number;
  pageRows: number;
}

const NUMBERS = ["generation", "created_ms", "revision", "expires_ms", "batch"];

/** The ledger is last, and goes in one statement. Until then the copy refers to nothing, and can be begun again. */
const TABLES: Table[] = [
  { name: "gate_objects", columns: ["digest", "body"], keyLength: 1, pageRows: 8 },
  { name: "gate_trials", columns: ["subject", "slot", "created_ms", "body"], keyLength: 2, pageRows: 500 },
  {
    name: "gate_documents",
    columns: ["collection", "id", "revision", "state", "expires_ms", "body"],
    keyLength: 2,
    pageRows: 500,
  },
  { name: "gate_observations", columns: ["stream", "batch", "body"], keyLength: 2, pageRows: 200 },
  { name: "gate_ledger", columns: ["agent", "generation", "hash", "body"], keyLength: 2, pageRows: 2 ** 31 - 1 },
];

/** Rows by table. */
export type Contents = Record<string, number>;

/** Copies a store as it was at one moment into one that has no history, then reads the copy back and compares. */
export async function copyStore(from: Engine, to: Engine): Promise<Contents> {
  const target = queriesOn(to);
  if ((await target.select(z.unknown(), sql`select 1 from gate_ledger limit 1`)).length > 0) {
    throw badInput("store_not_empty", `The store at ${to.name} has a history of its own. Copy into a new one.`);
  }
  const contents: Contents = {};
  await from
    .snapshot(async (select) => {
      for (const table of TABLES) {
        const sent = await fingerprint(select, table, (rows) => insert(to, table, rows));
        const arrived = await fingerprint((query) => target.select(z.unknown(), query), table);
        if (sent.sum !== arrived.sum)
          throw outOfReach(
            "copy_differs",
            `${table.name} at ${to.name} differs from its source. Copy into a new store.`,
          );
        contents[table.name.replace("gate_", "")] = sent.rows;
      }
    })
    .catch((error: unknown) => Promise.reject(storeFailure(from.name, error)));
  return contents;
}

/** A sum of the rows' hashes, since the engines need not sort text alike. */
async function fingerprint(
  select: Select,
  table: Table,
  onPage?: (rows: Row[]) => Promise<void>,
): Promise<{ rows: number; sum: bigint }> {
  const { name, columns, keyLength, pageRows } = table;
  const key = columns.slice(0, keyLength);
  const total = { rows: 0, sum: 0n };
  for (let after: SQL = sql`true`; ; ) {
    const query = sql`select ${sql.raw(columns.join())} from ${sql.raw(name)} where ${after} order by ${sql.raw(key.join())} limit ${pageRows}`;
    const rows = z.array(Row).parse(await select(query));
    const last = rows.at(-1);
    if (!last) return total;
    await onPage?.(rows);
    for (const row of rows) {
      const cells = columns.map((column) =>
        row[column] instanceof Uint8Array ? hash("sha256", row[column]) : String(row[column]),
      );
      total.sum += BigInt(`0x${hash("sha256", JSON.stringify(cells))}`);
    }
    total.rows += rows.length;
    after = sql`(${sql.raw(key.join())}) > ${key.map((column) => last[column])}`;
  }
}

async function insert(to: Engine, { name, columns }: Table, rows: readonly Row[]): Promise<void> {
  const { write, items } = queriesOn(to);
  if (name === "gate_objects") {
    for (const { digest, body } of rows)
      await write(sql`insert into gate_objects values (${digest}, ${body}) on conflict do nothing`);
    return;
  }
  const cells = columns.map((column, index) =>
    NUMBERS.includes(column) ? `cast(value ->> ${index} as bigint)` : `value ->> ${index}`,
  );
  const list = items(rows.map((row) => columns.map((column) => row[column])));
  await write(
    sql`insert into ${sql.raw(name)} select ${sql.raw(cells.join())} from ${list} where true on conflict do nothing`,
  );
}
