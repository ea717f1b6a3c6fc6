import assert from "node:assert/strict";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { liveThrough, type Strike } from "./lifecycle.ts";
import { inProject } from "./project.ts";
import type { Trouble } from "./trouble.ts";

/** A write past this size fails, partly done, as one to a full disk does. POSIX counts in blocks of 512 bytes. */
function withRoomFor(bytes: number): string[] {
  return ["sh", "-c", `ulimit -f ${Math.ceil(bytes / 512)} && exec "$@"`, "sh"];
}

/** SQLite runs out of room at a random point in each command's writes. */
export function fillSqliteDisk({ random, note, kills }: Trouble): Promise<void> {
  return inProject({}, async (project) => {
    let [commands, failures] = [0, 0];
    const strike: Strike = async (step, args) => {
      const logBytes = statSync(join(project.folder, ".gate", "gate.db-wal"), { throwIfNoEntry: false })?.size ?? 0;
      const roomBytes = random() * (step === "evaluate" ? 160_000 : 24_000);
      const ended = await project.start(args, withRoomFor(logBytes + roomBytes)).done;
      if (ended.exit === 4) failures += 1;
      assert(++commands < 10 * kills + 50, "the disk never filled");
      return ended;
    };
    await liveThrough(project, strike, () => failures >= Math.max(3, kills / 10), note);

    const { exit } = await project.start(["store", "backup", "backup.db"], withRoomFor(60_000)).done;
    assert.deepEqual([exit, existsSync(join(project.folder, "backup.db"))], [4, false]);
    note("backups that failed and left no file");
  });
}
