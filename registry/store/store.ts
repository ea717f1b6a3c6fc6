import { type SQL, sql } from "drizzle-orm/sql";
import * as z from "zod";
import type { StoredObject } from "../digest.ts";
import type { Engine } from "./engine.ts";
import { type LiveStore, liveStoreOn } from "./live.ts";
import { Bytes, insertion, pageLength, pagesOf, type Table } from "./pages.ts";
import { queriesOn } from "./queries.ts";

export const OBJECTS: Table = { name: "gate_objects", key: ["digest"] };
export const ObjectRow = z.object({ digest: z.string(), body: Bytes });
export type LedgerRow = { generation: number; hash: string; body: string };
const AgentRow = z.object({ agent: z.string() });
const Joined = z.object({ list: z.string().nullable() });
const TrialRow = z.object({ slot: z.string(), createdMs: z.coerce.number(), body: z.string() });
export type TrialRow = z.infer<typeof TrialRow>;

/** One bundle's trials on one endpoint and runtime. Those made before `sinceMs` have expired, and count as absent. */
export interface Shelf {
  subject: string;
  sinceMs: number;
}

/** Keeps things, and holds no release rules. Text bodies are JSON, so NUL and half a surrogate pair survive. */
export interface Store extends LiveStore {
  putObjects(objects: readonly StoredObject[]): Promise<void>;
  getObject(digest: string): Promise<Buffer | undefined>;
  /** Every object, a few megabytes at a time. */
  objectPages(): AsyncIterable<z.infer<typeof ObjectRow>[]>;
  readLedger(agent: string, afterGeneration: number): Promise<LedgerRow[]>;
  /** False if the generation is taken: of two racing writers, one loses. */
  appendLedger(agent: string, row: LedgerRow): Promise<boolean>;
  listTrials(shelf: Shelf): Promise<string[]>;
  getTrials(shelf: Shelf, slots: readonly string[]): Promise<TrialRow[]>;
  /** The first trial in a slot stays until it expires. Gives the number that were written. */
  putTrials(shelf: Shelf, rows: readonly TrialRow[]): Promise<number>;
  listAgents(): Promise<string[]>;
  /**
   * Deletes the trials made before then, but for those of the subjects that are `kept`. A judge's decisions share the
   * table, in slots that have no ".repeat" part. They never expire, and stay: asking again could change a verdict.
   */
  deleteTrials(beforeMs: number, kept: readonly string[]): Promise<number>;
  close(): Promise<void>;
}

export function storeOn(engine: Engine): Store {
  const queries = queriesOn(engine);
  const { select, write, writeQuickly, items } = queries;
  const onShelf = ({ subject, sinceMs }: Shelf): SQL => sql`subject = ${subject} and created_ms >= ${sinceMs}`;
  // A driver hands over one long text much sooner than many rows.
  const listed = async (query: SQL, separator: string): Promise<string[]> =>
    (await select(Joined, query))[0]?.list?.split(separator) ?? [];

  return {
    ...liveStoreOn(queries),
    async putObjects(objects) {
      // Writers take their locks in one order, so that two batches cannot deadlock.
      const rest = objects.toSorted((a, b) => (a.digest < b.digest ? -1 : 1));
      while (rest.length > 0) {
        const page = rest.splice(0, pageLength(rest.map(({ body }) => body.length)));
        const rows = page.map(({ digest, body }) => [digest, body]);
        await write(insertion(OBJECTS, rows));
      }
    },

    getObject: async (digest) =>
      (await select(ObjectRow, sql`select * from gate_objects where digest = ${digest}`))[0]?.body,

    objectPages: () => pagesOf(select, OBJECTS, ObjectRow),

    async readLedger(agent, after) {
      const query = sql`select string_agg(generation || ' ' || hash || ' ' || body, '\n') as list
        from gate_ledger where agent = ${agent} and generation > ${after}`;
      const rows = (await listed(query, "\n")).map((line) => {
        const [generation = "", hash = ""] = line.split(" ", 2);
        return { generation: Number(generation), hash, body: line.slice(generation.length + hash.length + 2) };
      });
      // Asked for an order, SQLite copies every row into a sorter, which doubles its time.
      return rows.sort((a, b) => a.generation - b.generation);
    },
    appendLedger: async (agent, { generation, hash, body }) =>
      (await write(
        sql`insert into gate_ledger values (${agent}, ${generation}, ${hash}, ${body}) on conflict do nothing`,
      )) === 1,
    listTrials: (shelf) =>
      listed(sql`select string_agg(slot, ' ') as list from gate_trials where ${onShelf(shelf)}`, " "),
    getTrials: (shelf, slots) =>
      select(
        TrialRow,
        sql`select slot, created_ms as "createdMs", body from gate_trials
            where ${onShelf(shelf)} and slot in (select value ->> 0 from ${items(slots.map((slot) => [slot]))})`,
      ),
    // Writers take their locks in one order, so that two batches cannot deadlock.
    putTrials: ({ subject, sinceMs }, rows) =>
      writeQuickly(
        sql`insert into gate_trials (subject, slot, created_ms, body)
            select ${subject}, value ->> 0, cast(value ->> 1 as bigint), value ->> 2
            from ${items(rows.map(({ slot, createdMs, body }) => [slot, createdMs, body]))} order by 2
            on conflict (subject, slot) do update set created_ms = excluded.created_ms, body = excluded.body
            where gate_trials.created_ms < ${sinceMs}`,
      ),
    listAgents: async () =>
      (await select(AgentRow, sql`select distinct agent from gate_ledger order by 1`)).map(({ agent }) => agent),
    deleteTrials: (beforeMs, kept) =>
      write(
        sql`delete from gate_trials where created_ms < ${beforeMs} and slot like '%.%'
            and subject not in (select value ->> 0 from ${items(kept.map((subject) => [subject]))})`,
      ),
    close: () => engine.close(),
  };
}
