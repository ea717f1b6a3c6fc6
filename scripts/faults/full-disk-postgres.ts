import assert from "node:assert/strict";
import * as z from "zod";
import { liveThrough, STEPS, type Step, type Strike } from "./lifecycle.ts";
import { type Postgres, startPostgres } from "./postgres.ts";
import { type Ended, inProject } from "./project.ts";
import { CAUSE, SHORTAGES, type Shortage } from "./shortages.ts";
import { mountSmallDisk, type SmallDisk } from "./small-disk.ts";
import type { Trouble } from "./trouble.ts";

const Failure = z.object({ error: z.object({ code: z.literal("store_unavailable"), message: z.string() }) });

/** The disk of a server of its own fills, until each command has met each shortage. */
export async function fillPostgresDisk(trouble: Trouble): Promise<void> {
  const disk = mountSmallDisk();
  try {
    const postgres = await startPostgres(disk.folder);
    await liveOnFullDisk(trouble, postgres, disk).finally(postgres.stop);
  } finally {
    disk.remove();
  }
}

async function liveOnFullDisk({ random, note, kills }: Trouble, postgres: Postgres, disk: SmallDisk): Promise<void> {
  const databaseUrl = await postgres.newDatabase();
  await inProject({ databaseUrl }, (project) => {
    const unseen = new Set(STEPS.flatMap((step) => SHORTAGES.map((shortage) => outcome(step, shortage))));
    let [commands, failures] = [0, 0];
    const strike: Strike = async (step, args, isRefusal) => {
      assert(++commands < kills + 50, `Never seen: ${[...unseen].join("; ")}.`);
      const owed = SHORTAGES.find((shortage) => unseen.has(outcome(step, shortage)));
      const roomBytes = owed ? 0 : random() * (step === "evaluate" ? 40_000 : 2000);
      const logged = postgres.messages().length;
      await CAUSE[owed ?? (random() < 0.5 ? "a table" : "the log")](databaseUrl, disk, roomBytes);
      const ended = await project.start(args).done;
      disk.makeRoom();
      await postgres.revive();
      assert(ended.exit !== null, `gate ${step} hung`);
      if (ended.exit !== 4) return ended;

      const shortage = shortageBehind(ended, postgres.messages().slice(logged));
      if (!shortage) {
        note("commands that found the server down");
        return ended;
      }
      const seen = outcome(step, shortage);
      note(seen);
      failures += 1;
      if (!isRefusal) unseen.delete(seen);
      return ended;
    };
    return liveThrough(project, strike, () => unseen.size === 0 && failures >= kills / 5, note);
  });
}

function outcome(step: Step, shortage: Shortage): string {
  return `${step} exited with 4, as ${shortage} could not grow`;
}

/**
 * gate must blame the store, and pass on the server's words. When the server stops, the driver drops those.
 * Undefined if it had stopped before gate connected: gate cannot know why, so that command shows no shortage.
 */
function shortageBehind({ stdout }: Ended, serverSaid: string): Shortage | undefined {
  const { message } = Failure.parse(JSON.parse(stdout)).error;
  assert.match(message, /^The store at \S+ failed: /);
  const isLog = /PANIC: .*pg_wal.*No space left on device/.test(serverSaid);
  if (isLog && /ECONNREFUSED|the database system is/.test(message)) return undefined;
  assert.match(
    message,
    isLog ? /run out of disk|No space left on device/ : /could not extend file|No space left on device/,
  );
  return isLog ? "the log" : "a table";
}
