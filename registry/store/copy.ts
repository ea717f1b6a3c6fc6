import { createHash } from "node:crypto";
import { type SQL, sql } from "drizzle-orm/sql";
import * as z from "zod";
import { badInput, outOfReach } from "../errors.ts";
import type { Engine } from "./engine.ts";
import { pagesOf, type Table } from "./pages.ts";
import { type Queries, queriesOn, storeFailure } from "./queries.ts";
import { OBJECTS, ObjectRow, storeOn } from "./store.ts";

type Row = Record<string, string | number | Buffer>;

/** A table whose bodies are text. */
interface TextTable extends Table {
  /** In the order in which they are declared. */
  row: z.ZodObject<Record<string, typeof Text | typeof Whole>>;
}

const [Text, Whole] = [z.string(), z.coerce.number()];
const TABLES: TextTable[] = [
  {
    name: "gate_trials",
    key: ["subject", "slot"],
    row: z.object({ subject: Text, slot: Text, created_ms: Whole, body: Text }),
  },
  {
    name: "gate_documents",
    key: ["collection", "id"],
    row: z.object({ collection: Text, id: Text, revision: Whole, state: Text, expires_ms: Whole, body: Text }),
  },
  { name: "gate_observations", key: ["stream", "batch"], row: z.object({ stream: Text, batch: Whole, body: Text }) },
];
const LEDGER: TextTable = {
  name: "gate_ledger",
  key: ["agent", "generation"],
  row: z.object({ agent: Text, generation: Whole, hash: Text, body: Text }),
};

/** Rows by table. */
export type Contents = Record<string, number>;

/** Copies a store as it was at one moment into one that has no history, then reads the copy back and compares. */
export async function copyStore(from: Engine, to: Engine): Promise<Contents> {
  const [target, store] = [queriesOn(to), storeOn(to)];
  if ((await store.listAgents()).length > 0) {
    throw badInput("store_not_empty", `The store at ${to.name} has a history of its own. Copy into a new one.`);
  }
  const contents: Contents = {};
  const copyAll = async (view: Engine["select"]): Promise<void> => {
    const source = queriesOn({ ...from, select: view });
    const copy = async <T extends Row>(
      table: Table,
      pages: (side: Queries) => AsyncIterable<T[]>,
      insert: (rows: T[]) => Promise<unknown>,
    ): Promise<void> => {
      const [sent, arrived] = [await fingerprint(pages(source), insert), await fingerprint(pages(target))];
      if (sent.sum !== arrived.sum) {
        const problem = `${table.name} at ${to.name} differs from its source.`;
        throw outOfReach("copy_differs", `${problem} Copy into a new store.`);
      }
      contents[table.name.replace("gate_", "")] = sent.rows;
    };

    await copy<z.infer<typeof ObjectRow>>(
      OBJECTS,
      ({ select }) => pagesOf(select, OBJECTS, ObjectRow),
      store.putObjects,
    );
    for (const table of TABLES) {
      const insert = (rows: Row[]): Promise<number> => target.writeQuickly(insertion(target, table, rows));
      await copy(table, ({ select }) => pagesOf(select, table, table.row), insert);
    }
    // The ledger is last, and goes in one statement. Until then the copy refers to nothing, and can be begun again.
    await copy(
      LEDGER,
      ({ select }) => inOnePage(pagesOf(select, LEDGER, LEDGER.row)),
      (rows) => target.write(insertion(target, LEDGER, rows)),
    );
  };
  await from.snapshot(copyAll).catch((error: unknown) => Promise.reject(storeFailure(from.name, error)));
  return contents;
}

async function* inOnePage<T>(pages: AsyncIterable<T[]>): AsyncGenerator<T[]> {
  const all: T[] = [];
  for await (const page of pages) all.push(...page);
  yield all;
}

/** A sum of the rows' hashes, since the engines need not sort text alike. */
async function fingerprint<T extends Row>(
  pages: AsyncIterable<T[]>,
  onPage?: (rows: T[]) => Promise<unknown>,
): Promise<{ rows: number; sum: bigint }> {
  const total = { rows: 0, sum: 0n };
  for await (const rows of pages) {
    await onPage?.(rows);
    for (const { body, ...rest } of rows) {
      const hashed = createHash("sha256").update(JSON.stringify(rest));
      total.sum += BigInt(`0x${hashed.update(Buffer.isBuffer(body) ? body : String(body)).digest("hex")}`);
    }
    total.rows += rows.length;
  }
  return total;
}

function insertion({ items }: Queries, { name, row }: TextTable, rows: readonly Row[]): SQL {
  const cells = Object.values(row.shape).map((cell, index) =>
    cell === Whole ? `cast(value ->> ${index} as bigint)` : `value ->> ${index}`,
  );
  const list = items(rows.map(Object.values));
  return sql`insert into ${sql.raw(name)} select ${sql.raw(cells.join())} from ${list} where true on conflict do nothing`;
}
