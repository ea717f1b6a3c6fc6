import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { badInput, unwritable } from "../registry/errors.ts";
import { listSome } from "../registry/wording.ts";

export type Files = ReadonlyMap<string, string | Uint8Array>;

/** Writes a file that the user named, with its folder. */
export async function writeNamed(path: string, content: Parameters<typeof writeFile>[1], flag = "w"): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content, { flag });
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    throw unwritable(path, error);
  }
}

/** Writes all of the files or, if any of them exists, none. */
export async function writeNew(folder: string, files: Files, command: string, advice: string): Promise<void> {
  const taken = [...files.keys()].filter((name) => existsSync(join(folder, name)));
  if (taken.length > 0) {
    throw badInput(
      "already_exists",
      `${command} would overwrite ${listSome(taken, 8)}. Name an empty folder: ${advice}`,
    );
  }
  for (const [name, content] of files) await writeNamed(join(folder, name), content, "wx");
}
