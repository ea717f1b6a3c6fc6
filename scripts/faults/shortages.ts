// The two ways in which Postgres runs out of disk. A table that cannot grow fails one statement. A write-ahead log that
// cannot grow stops the whole server. A small write meets neither until the space set aside for it is used up.
import assert from "node:assert/strict";
import * as z from "zod";
import { SEGMENT_BYTES, withClient } from "./postgres.ts";
import type { SmallDisk } from "./small-disk.ts";

export const SHORTAGES = ["a table", "the log"] as const;
export type Shortage = (typeof SHORTAGES)[number];

const Position = z.tuple([z.object({ bytes: z.coerce.number() })]);
/** Room for the headers of the padding's own record and pages. */
const HEADERS_BYTES = 200;
const DISK_FULL = "53100";

/** Brings the shortage about, once `roomBytes` more have been written. */
export const CAUSE: Record<Shortage, (databaseUrl: string, disk: SmallDisk, roomBytes: number) => Promise<void>> = {
  async "a table"(databaseUrl, disk, roomBytes) {
    await leaveInLog(databaseUrl, SEGMENT_BYTES / 2);
    disk.fill(0);
    await useUpLedgerPages(databaseUrl);
    disk.makeRoom();
    disk.fill(roomBytes);
  },
  async "the log"(databaseUrl, disk, roomBytes) {
    await leaveInLog(databaseUrl, roomBytes);
    // Enough for the tables, and too little for another file of the log.
    disk.fill(SEGMENT_BYTES / 2);
  },
};

/** The insert fails, so nobody sees its rows. But they keep their space. */
function useUpLedgerPages(databaseUrl: string): Promise<void> {
  return withClient(databaseUrl, (sql) =>
    assert.rejects(
      sql`insert into gate_ledger select 'padding', n, '', repeat('x', 200) from generate_series(1, 1000) n`,
      { code: DISK_FULL },
    ),
  );
}

/** Pads a new file of the write-ahead log until about this much is left. Past that, the server needs another file. */
function leaveInLog(databaseUrl: string, roomBytes: number): Promise<void> {
  return withClient(databaseUrl, async (sql) => {
    await sql`select pg_switch_wal()`;
    if (roomBytes === 0) return;
    for (;;) {
      const [{ bytes }] = Position.parse([...(await sql`select pg_current_wal_insert_lsn() - '0/0' as bytes`)]);
      const spareBytes = SEGMENT_BYTES - (bytes % SEGMENT_BYTES) - roomBytes;
      const padBytes = Math.floor(spareBytes * 0.99) - HEADERS_BYTES;
      if (padBytes <= 0) return;
      await sql`select pg_logical_emit_message(true, 'pad', repeat('x', ${padBytes}))`;
    }
  });
}
