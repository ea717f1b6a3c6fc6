import { createHash } from "node:crypto";
import { sql } from "drizzle-orm/sql";
import * as z from "zod";
import { badInput, codeOf, outOfReach } from "../errors.ts";
import { openLedger } from "../ledger.ts";
import type { Engine } from "./engine.ts";
import { damageInObject } from "./objects.ts";
import { insertion, pagesOf, type Table } from "./pages.ts";
import { type Queries, queriesOn, storeFailure } from "./queries.ts";
import { OBJECTS, ObjectRow, storeOn } from "./store.ts";

type Row = { body: string | Buffer } & Record<string, unknown>;

interface Copied extends Table {
  /** Its columns, in the order in which they are declared. */
  row: z.ZodType<Row>;
  damageIn?(row: Row): string | undefined;
}

const [Text, Whole] = [z.string(), z.coerce.number()];
const TABLES: Copied[] = [
  { ...OBJECTS, row: ObjectRow, damageIn: ({ digest, body }) => damageInObject(String(digest), body) },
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
const LEDGER: Copied = {
  name: "gate_ledger",
  key: ["agent", "generation"],
  row: z.object({ agent: Text, generation: Whole, hash: Text, body: Text }),
};

/** Rows by table. */
export type Contents = Record<string, number>;

/**
 * Copies a store as it was at one moment into one that has no history, then reads the copy back and compares.
 * A damaged source is refused: its copy would pass for a sound backup, and in time take the place of the last one.
 */
export async function copyStore(from: Engine, to: Engine): Promise<Contents> {
  if ((await storeOn(to).listAgents()).length > 0) {
    throw badInput("store_not_empty", `The store at ${to.name} has a history of its own. Copy into a new one.`);
  }
  await requireSoundLedgers(from);
  const [target, contents]: [Queries, Contents] = [queriesOn(to), {}];
  const compare = async (table: Copied, sent: Fingerprint): Promise<void> => {
    contents[table.name.replace("gate_", "")] = sent.rows;
    if (sent.sum === (await fingerprint(target, table)).sum) return;
    throw outOfReach("copy_differs", `${table.name} at ${to.name} differs from its source. Copy into a new store.`);
  };

  const copyAll = async (select: Engine["select"]): Promise<void> => {
    const source = queriesOn({ ...from, select });
    for (const table of TABLES) {
      const send = (rows: Row[]): Promise<number> => {
        const problem = rows.map((row) => table.damageIn?.(row)).find(Boolean);
        if (problem) throw damaged(from, problem);
        return target.writeQuickly(insertion(table, rows.map(Object.values)));
      };
      await compare(table, await fingerprint(source, table, send));
    }

    // The ledger is last, and goes in one statement. Until then the copy refers to nothing, and can be begun again.
    const events: unknown[][] = [];
    const sent = await fingerprint(source, LEDGER, (rows) => events.push(...rows.map(Object.values)));
    await target.write(
      sql`insert into gate_ledger select value ->> 0, cast(value ->> 1 as integer), value ->> 2, value ->> 3
        from ${target.items(events)}`,
    );
    await compare(LEDGER, sent);
  };
  await from.snapshot(copyAll).catch((error: unknown) => Promise.reject(storeFailure(from.name, error)));
  return contents;
}

async function requireSoundLedgers(engine: Engine): Promise<void> {
  const store = storeOn(engine);
  for (const agent of await store.listAgents()) {
    await openLedger(store, agent, "", () => new Date())
      .read()
      .catch((error: unknown) => {
        throw codeOf(error) === "ledger_corrupt" ? damaged(engine, `The ledger of ${agent} was altered.`) : error;
      });
  }
}

function damaged({ name }: Engine, problem: string): Error {
  const advice = "Keep your earlier backups, and restore one.";
  return outOfReach("store_corrupt", `The store at ${name} is damaged, and was not copied. ${problem} ${advice}`);
}

interface Fingerprint {
  rows: number;
  /** A sum of the rows' hashes, since the engines need not sort text alike. */
  sum: bigint;
}

async function fingerprint(
  { select }: Queries,
  table: Copied,
  onPage?: (rows: Row[]) => unknown,
): Promise<Fingerprint> {
  const total = { rows: 0, sum: 0n };
  for await (const rows of pagesOf(select, table, table.row)) {
    await onPage?.(rows);
    for (const { body, ...rest } of rows) {
      const hashed = createHash("sha256").update(JSON.stringify(rest));
      total.sum += BigInt(`0x${hashed.update(body).digest("hex")}`);
    }
    total.rows += rows.length;
  }
  return total;
}
