import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { relative, resolve } from "node:path";
import { badInput, codeOf, messageOf } from "../errors.ts";

/** Where a user's files come from: the working tree, or a git revision. Paths are absolute. */
export interface Source {
  /** The git revision, if it is not the working tree. */
  revision?: string;
  /** How messages name the file. */
  name(path: string): string;
  has(path: string): Promise<boolean>;
  open(path: string): AsyncIterable<Uint8Array>;
  /** The files that a name, a folder or a glob stands for, sorted. */
  find(pattern: string, folder: string): Promise<string[]>;
}

export function workingTree(cwd: string): Source {
  const name = (path: string): string => relative(cwd, path) || ".";
  return {
    name,
    has: async (path) => (await stat(path).catch(() => undefined))?.isFile() ?? false,
    async *open(path) {
      try {
        yield* createReadStream(path);
      } catch (error) {
        if (codeOf(error) === "ENOENT") throw badInput("file_not_found", `${name(path)} does not exist.`, error);
        throw badInput("unreadable_file", `${name(path)} cannot be read: ${messageOf(error)}`, error);
      }
    },
    find: async (pattern, folder) =>
      (await (await import("tinyglobby")).glob(pattern, { cwd: folder, absolute: true })).sort(),
  };
}

/** A file's own name goes before any pattern that it could be read as, such as `cases[old].csv`. */
export async function filesFor(source: Source, pattern: string, folder: string): Promise<string[]> {
  const literal = resolve(folder, pattern);
  return (await source.has(literal)) ? [literal] : source.find(pattern, folder);
}
