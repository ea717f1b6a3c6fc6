import { createHash, randomUUID } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { shortHash } from "../../registry/digest.ts";
import { badInput, codeOf, outOfReach } from "../../registry/errors.ts";
import { replaceFile } from "../../registry/files/replace.ts";
import { jsonIn } from "../../registry/json.ts";
import type { Environment } from "../secrets.ts";

/** Where some weights came from. `pinned` is an hf: reference with its file and commit filled in. */
const Source = z.object({ source: z.string(), sha256: z.string(), pinned: z.string().optional() });
export type Source = z.infer<typeof Source>;

const Stamp = z.object({ state: z.string(), sha256: z.string() });

/** A file's times move in ticks. A second write within the tick of the first would leave them as they were. */
const TICK_MS = 20;
const READ_ONLY = ["EROFS", "EACCES", "EPERM"];

/** Weights are too large for the store. They are kept by hash, so that overwriting a checkpoint changes no bundle. */
export class WeightsCache {
  readonly folder: string;

  constructor(env: Environment) {
    const usual = join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "gate", "models");
    this.folder = resolve(env.GATE_MODELS_DIR || usual);
  }

  pathOf(sha256: string): string {
    return join(this.folder, `${sha256}.gguf`);
  }

  has(sha256: string): boolean {
    return existsSync(this.pathOf(sha256));
  }

  async hashes(): Promise<string[]> {
    return (await namesIn(this.folder)).flatMap((name) => /^([0-9a-f]{64})\.gguf$/.exec(name)?.[1] ?? []).sort();
  }

  /** A path for a file that is not whole yet, from which it can be moved in. */
  async partialPath(name: string = randomUUID()): Promise<string> {
    await mkdir(join(this.folder, "partial"), { recursive: true });
    return join(this.folder, "partial", name);
  }

  /** Moves in a file that has just been hashed. */
  async admit(partial: string, sha256: string): Promise<void> {
    await rename(partial, this.pathOf(sha256));
    await this.#stamp(this.pathOf(sha256), { state: await settledState(this.pathOf(sha256)), sha256 });
  }

  /** The SHA-256 of any GGUF file. Unless `afresh`, it is read only if its size, times or inode have changed. */
  async hashOf(path: string, afresh = false): Promise<string> {
    const state = await settledState(path);
    const stamp = await readNote(this.#notePath("stamps", path), Stamp);
    if (!afresh && stamp?.state === state) return stamp.sha256;
    const sha256 = await hashFile(path);
    if ((await settledState(path)) !== state) {
      throw outOfReach("weights_changed", `${path} is being written to. Try again when it is whole.`);
    }
    await this.#stamp(path, { state, sha256 });
    return sha256;
  }

  async isIntact(sha256: string, afresh = false): Promise<boolean> {
    return this.has(sha256) && (await this.hashOf(this.pathOf(sha256), afresh)) === sha256;
  }

  async sources(): Promise<Source[]> {
    const folder = join(this.folder, "sources");
    const names = (await namesIn(folder)).filter((name) => name.endsWith(".json"));
    return (await Promise.all(names.map((name) => readNote(join(folder, name), Source)))).flatMap((one) => one ?? []);
  }

  /** What a reference meant when it was last pulled. */
  resolved(uri: string): Promise<Source | undefined> {
    return readNote(this.#notePath("sources", uri), Source);
  }

  /** A later note with the same `key` replaces this one. */
  async remember(key: string, source: Source): Promise<void> {
    await writeNote(this.#notePath("sources", key), source);
  }

  #stamp(path: string, stamp: z.infer<typeof Stamp>): Promise<void> {
    return writeNote(this.#notePath("stamps", path), stamp);
  }

  #notePath(kind: string, key: string): string {
    return join(this.folder, kind, `${shortHash(key)}.json`);
  }
}

export async function hashFile(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 22 })) hash.update(chunk);
  return hash.digest("hex");
}

/** The change time is in it because, unlike the modification time, no program can set it back. */
async function settledState(path: string): Promise<string> {
  const found = await stat(path, { bigint: true });
  if (!found.isFile()) throw badInput("invalid_weights", `${path} is not a GGUF file.`);
  if (Math.abs(Date.now() - Number(found.ctimeMs)) < TICK_MS) await sleep(TICK_MS);
  return [found.size, found.mtimeNs, found.ctimeNs, found.ino].join(" ");
}

async function namesIn(folder: string): Promise<string[]> {
  return existsSync(folder) ? readdir(folder) : [];
}

async function readNote<T>(path: string, schema: z.ZodType<T>): Promise<T | undefined> {
  return existsSync(path) ? schema.safeParse(jsonIn(await readFile(path, "utf8"))).data : undefined;
}

/** A cache that is mounted read-only still works. Its files are hashed each time. */
async function writeNote(path: string, note: object): Promise<void> {
  try {
    await replaceFile(path, JSON.stringify(note));
  } catch (error) {
    if (!READ_ONLY.includes(String(codeOf(error)))) throw error;
  }
}
