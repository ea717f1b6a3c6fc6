import assert from "node:assert/strict";
import { join } from "node:path";
import * as z from "zod";
import { liveThrough, STEPS, type Step, type Strike } from "./lifecycle.ts";
import { type Postgres, SEGMENT_BYTES, startPostgres, withClient } from "./postgres.ts";
import { type Ended, inProject } from "./project.ts";
import { mountSmallDisk, type SmallDisk } from "./small-disk.ts";
import type { Trouble } from "./trouble.ts";

/** What could not grow. */
type Shortage = "a table" | "the log";

const Failure = z.object({ error: z.object({ code: z.literal("store_unavailable"), message: z.string() }) });
const Position = z.tuple([z.object({ bytes: z.coerce.number() })]);
/** Room for the headers of the padding's own record and pages. */
const HEADERS_BYTES = 200;

/**
 * The disk of a server of its own fills. A table that cannot grow fails one statement. A write-ahead log that cannot
 * grow stops the whole server, which must then recover.
 */
export async function fillPostgresDisk(trouble: Trouble): Promise<void> {
  const disk = mountSmallDisk();
  try {
    const postgres = await startPostgres(join(disk.folder, "data"));
    await liveOnFullDisk(trouble, postgres, disk).finally(postgres.stop);
  } finally {
    disk.remove();
  }
}

async function liveOnFullDisk({ random, note, kills }: Trouble, postgres: Postgres, disk: SmallDisk): Promise<void> {
  const databaseUrl = await postgres.newDatabase();
  await inProject({ databaseUrl }, (project) => {
    const unseen = new Set<Step | Shortage>([...STEPS, "a table", "the log"]);
    let [commands, failures] = [0, 0];
    const strike: Strike = async (step, args, isRefusal) => {
      assert(++commands < kills + 50, `the disk never filled for ${[...unseen].join(", ")}`);
      // With no room in the log, any write fails. But only `evaluate` is sure to need a new page in a table.
      const isTable = step === "evaluate" && (unseen.has("a table") || random() < 0.5);
      const roomBytes = unseen.has(step) ? 0 : random() * (step === "evaluate" ? 40_000 : 2000);
      await leaveInLog(databaseUrl, isTable ? SEGMENT_BYTES / 2 : roomBytes);
      const logged = postgres.messages().length;
      disk.fill(isTable ? roomBytes : 0);
      const ended = await project.start(args).done;
      disk.makeRoom();
      await postgres.revive();
      assert(ended.exit !== null, `gate ${step} hung`);
      if (ended.exit !== 4) return ended;

      const shortage = shortageBehind(ended, postgres.messages().slice(logged));
      note(`exits with 4, as ${shortage} could not grow`);
      failures += 1;
      unseen.delete(shortage);
      if (!isRefusal) unseen.delete(step);
      return ended;
    };
    return liveThrough(project, strike, () => unseen.size === 0 && failures >= kills / 5, note);
  });
}

/** gate must blame the store, and pass on the server's words. When the server stops, the driver drops those. */
function shortageBehind({ stdout }: Ended, serverSaid: string): Shortage {
  const { message } = Failure.parse(JSON.parse(stdout)).error;
  assert.match(message, /^The store at \S+ failed: /);
  if (/PANIC: .*pg_wal.*No space left on device/.test(serverSaid)) return "the log";
  assert.match(message, /could not extend file|No space left on device/);
  return "a table";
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
