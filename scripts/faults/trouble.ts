import { hash } from "node:crypto";
import type { Note } from "./lifecycle.ts";

/** What each fault is given. */
export interface Trouble {
  /** On each engine. The other faults are scaled by it. */
  kills: number;
  random(): number;
  note: Note;
}

/** Numbers from 0 up to 1 that depend on the seed alone. */
export function seeded(seed: string): () => number {
  let drawn = 0;
  return () => hash("sha256", `${seed} ${drawn++}`, "buffer").readUInt32BE() / 2 ** 32;
}
