import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const PAGE_BYTES = 4 * 1024 * 1024;

/**
 * Texts that can be read back in any order, in memory that does not grow with them. It also fixes the cases for the
 * run: what is scored is what was digested, even if the file is edited meanwhile.
 */
export class Spool {
  readonly #folder: string;
  readonly #ends: number[] = [];
  /** The texts that have not been written out. For most suites, that is all of them. */
  #recent: string[] = [];
  #writtenBytes = 0;
  #file: number | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  add(text: string): void {
    const end = (this.#ends.at(-1) ?? 0) + Buffer.byteLength(text);
    this.#ends.push(end);
    this.#recent.push(text);
    if (end - this.#writtenBytes < PAGE_BYTES) return;
    if (this.#file === undefined) {
      const path = join(this.#folder, `${randomUUID()}.spool`);
      this.#file = openSync(path, "w+", 0o600);
      // Without a name it vanishes with the process, however that ends.
      unlinkSync(path);
    }
    writeFileSync(this.#file, this.#recent.join(""));
    [this.#recent, this.#writtenBytes] = [[], end];
  }

  get(index: number): string {
    const recent = this.#recent[index - (this.#ends.length - this.#recent.length)];
    if (recent !== undefined) return recent;
    const [start, end] = [this.#ends[index - 1] ?? 0, this.#ends[index]];
    if (this.#file === undefined || end === undefined) throw new Error(`the spool has no text ${index}`);
    const bytes = Buffer.allocUnsafe(end - start);
    return bytes.toString("utf8", 0, readSync(this.#file, bytes, 0, bytes.length, start));
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }
}
