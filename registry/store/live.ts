import { sql } from "drizzle-orm/sql";
import * as z from "zod";
import type { Queries } from "./queries.ts";

const DocumentRow = z.object({
  id: z.string(),
  revision: z.int(),
  state: z.string(),
  expiresMs: z.coerce.number(),
  body: z.string(),
});
export type DocumentRow = z.infer<typeof DocumentRow>;
export type NewDocument = Omit<DocumentRow, "revision">;
const BatchRow = z.object({ batch: z.int(), body: z.string() });
export type BatchRow = z.infer<typeof BatchRow>;

export const NEVER_EXPIRES = Number.MAX_SAFE_INTEGER;

/** What changes while traffic runs: documents, such as suspended runs and leases, and streams of observations. */
export interface LiveStore {
  getDocument(collection: string, id: string, nowMs: number): Promise<DocumentRow | undefined>;
  listDocuments(collection: string, states: readonly string[], nowMs: number): Promise<DocumentRow[]>;
  /** Writes only if the stored revision is the one before. Revision 1 creates. Of two racing writers, one loses. */
  swapDocument(collection: string, row: DocumentRow): Promise<boolean>;
  /** Writes whatever is there, for documents that have one writer or whose newest version is as good as any. */
  putDocuments(collection: string, rows: readonly NewDocument[]): Promise<void>;
  deleteDocument(collection: string, id: string): Promise<boolean>;
  deleteExpired(nowMs: number): Promise<number>;
  /** Batches are numbered without gaps, so a reader that follows the numbers misses none. */
  appendObservations(stream: string, body: string): Promise<void>;
  readObservations(stream: string, afterBatch: number, limit: number): Promise<BatchRow[]>;
  deleteObservations(streams: readonly string[]): Promise<number>;
}

export function liveStoreOn({ select, write, writeQuickly, items }: Queries): LiveStore {
  const columns = sql`id, revision, state, expires_ms as "expiresMs", body`;
  return {
    async getDocument(collection, id, nowMs) {
      const where = sql`collection = ${collection} and id = ${id} and expires_ms > ${nowMs}`;
      return (await select(DocumentRow, sql`select ${columns} from gate_documents where ${where}`))[0];
    },
    listDocuments: (collection, states, nowMs) =>
      select(
        DocumentRow,
        sql`select ${columns} from gate_documents
            where collection = ${collection} and state in ${states} and expires_ms > ${nowMs} order by expires_ms, id`,
      ),
    async swapDocument(collection, { id, revision, state, expiresMs, body }) {
      const query =
        revision === 1
          ? sql`insert into gate_documents values (${collection}, ${id}, 1, ${state}, ${expiresMs}, ${body})
                on conflict do nothing`
          : sql`update gate_documents set revision = ${revision}, state = ${state}, expires_ms = ${expiresMs}, body = ${body}
                where collection = ${collection} and id = ${id} and revision = ${revision - 1}`;
      return (await write(query)) === 1;
    },
    async putDocuments(collection, rows) {
      await writeQuickly(
        sql`insert into gate_documents
            select ${collection}, value ->> 0, 1, value ->> 1, cast(value ->> 2 as bigint), value ->> 3
            from ${items(rows.map(({ id, state, expiresMs, body }) => [id, state, expiresMs, body]))} order by 2
            on conflict (collection, id) do update set revision = gate_documents.revision + 1,
              state = excluded.state, expires_ms = excluded.expires_ms, body = excluded.body`,
      );
    },
    deleteDocument: async (collection, id) =>
      (await write(sql`delete from gate_documents where collection = ${collection} and id = ${id}`)) === 1,
    deleteExpired: (nowMs) => write(sql`delete from gate_documents where expires_ms <= ${nowMs}`),
    async appendObservations(stream, body) {
      const last = sql`select max(batch) from gate_observations where stream = ${stream}`;
      const query = sql`insert into gate_observations values (${stream}, coalesce((${last}), 0) + 1, ${body})
                        on conflict do nothing`;
      for (let written = 0; written === 0; ) written = await writeQuickly(query);
    },
    deleteObservations: (streams) =>
      write(
        sql`delete from gate_observations where stream in (select value ->> 0 from ${items(streams.map((name) => [name]))})`,
      ),
    readObservations: (stream, afterBatch, limit) =>
      select(
        BatchRow,
        sql`select batch, body from gate_observations
            where stream = ${stream} and batch > ${afterBatch} order by batch limit ${limit}`,
      ),
  };
}
