import { execFileSync } from "node:child_process";
import { mkdtempSync, rmdirSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../registry/errors.ts";

const SIZE = "128m";

export interface SmallDisk {
  folder: string;
  /** Takes all of its free space but this much. */
  fill(roomBytes: number): void;
  makeRoom(): void;
  remove(): void;
}

function asRoot(...command: string[]): void {
  const [program = "", ...args] = process.getuid?.() === 0 ? command : ["sudo", "-n", ...command];
  execFileSync(program, args, { stdio: "pipe" });
}

/** A file system of its own, in memory, on which a write fails with a real ENOSPC. */
export function mountSmallDisk(): SmallDisk {
  // Not TMPDIR, which the postgres user may be unable to reach.
  const folder = mkdtempSync("/tmp/gate-disk-");
  try {
    asRoot("mount", "-t", "tmpfs", "-o", `size=${SIZE}`, "tmpfs", folder);
  } catch (cause) {
    rmdirSync(folder);
    throw new Error("Could not mount a tmpfs. That needs Linux, and root or sudo without a password.", { cause });
  }
  const remove = (): void => {
    process.off("exit", remove);
    asRoot("umount", "--lazy", folder);
    rmdirSync(folder);
  };
  process.once("exit", remove);
  const ballast = join(folder, "ballast");
  return {
    folder,
    fill(roomBytes) {
      const { bavail, bsize } = statfsSync(folder);
      try {
        writeFileSync(ballast, Buffer.alloc(bavail * bsize - Math.floor(roomBytes)));
      } catch (error) {
        // Another writer took some of the space meanwhile.
        if (codeOf(error) !== "ENOSPC") throw error;
      }
    },
    makeRoom: () => rmSync(ballast),
    remove,
  };
}
