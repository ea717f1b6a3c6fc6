import { type SQL, sql } from "drizzle-orm/sql";
import * as z from "zod";
import { MB } from "../files/text.ts";
import type { Queries } from "./queries.ts";

const PAGE_ROWS = 1000;
const PAGE_BYTES = 4 * MB;

/** SQLite's driver gives an ArrayBuffer. */
export const Bytes = z.union([
  z.instanceof(Buffer),
  z.instanceof(ArrayBuffer).transform((bytes) => Buffer.from(bytes)),
]);
const Size = z.object({ size: z.number() });

/** Every table has a `body`, beside which its other columns are small. */
export interface Table {
  name: string;
  key: string[];
}

/** How many of the first rows to move at once, given the size of each. One that is over the limit goes too. */
export function pageLength(sizes: readonly number[]): number {
  let [rows, bytes] = [0, 0];
  while (rows < Math.min(sizes.length, PAGE_ROWS) && bytes < PAGE_BYTES) bytes += sizes[rows++] ?? 0;
  return rows;
}

/** A whole table, in few queries and little memory whether its rows are small or large. */
export async function* pagesOf<Row extends Record<string, unknown>>(
  select: Queries["select"],
  { name, key }: Table,
  row: z.ZodType<Row>,
): AsyncGenerator<Row[]> {
  const order = sql.raw(key.join());
  for (let after: SQL = sql`true`; ; ) {
    const rest = sql`from ${sql.raw(name)} where ${after} order by ${order}`;
    const sizes = await select(Size, sql`select octet_length(body) as size ${rest} limit ${PAGE_ROWS}`);
    const rows = await select(row, sql`select * ${rest} limit ${pageLength(sizes.map(({ size }) => size))}`);
    const last = rows.at(-1);
    if (!last) return;
    yield rows;
    after = sql`(${order}) > ${key.map((column) => last[column])}`;
  }
}

/** Adds a page's rows, each with its cells in the table's order, and passes over those that are there already. */
export function insertion({ name }: Table, rows: readonly unknown[][]): SQL {
  const values = sql.join(
    rows.map((cells) => sql`${cells}`),
    sql`, `,
  );
  return sql`insert into ${sql.raw(name)} values ${values} on conflict do nothing`;
}
