import pLimit from "p-limit";
import type { Environment } from "../secrets.ts";
import { type Backend, type LoadedWeights, loadWeights, requireMemory, startBackend } from "./backend.ts";
import { Batch, type Ticket, type WeightsFile } from "./batch.ts";
import { type Tuning, tuningOf } from "./machine.ts";

/** Until weights are loaded, their context's size is a guess. */
const WITH_CONTEXT = 1.25;
/** The calls that a model may start in one turn while another waits for its memory. */
const CALLS_A_TURN = 256;

/** The cores belong to the process. With an engine each, a judge's calls would slow the trials that it judges. */
const engines = new Map<string, { engine: LlamaEngine; holders: number }>();

export interface EngineLease {
  engine: LlamaEngine;
  close(): Promise<void>;
}

/** Weights stay loaded until the last lease is closed, or their memory is needed. */
export function leaseEngine(env: Environment): EngineLease {
  const tuning = tuningOf(env);
  const key = JSON.stringify(tuning);
  const held = engines.get(key) ?? { engine: new LlamaEngine(tuning), holders: 0 };
  engines.set(key, held);
  held.holders += 1;
  return {
    engine: held.engine,
    async close() {
      if (--held.holders > 0) return;
      engines.delete(key);
      await held.engine.close();
    },
  };
}

/** llama.cpp in this process. It does one thing at a time, with all the cores, for whichever call has waited longest. */
export class LlamaEngine {
  readonly #tuning: Tuning;
  readonly #inTurn = pLimit(1);
  readonly #batches: Batch[] = [];
  readonly #fast = new Map<string, Batch>();
  readonly #loaded = new Map<string, LoadedWeights & WeightsFile>();
  #backend: Promise<Backend> | undefined;
  #tickets = 0;
  #isDriving = false;

  constructor(tuning: Tuning) {
    this.#tuning = tuning;
  }

  backend(): Promise<Backend> {
    this.#backend ??= startBackend(this.#tuning);
    return this.#backend;
  }

  /** The batch that a bundle's calls go to. Its weights are loaded now, unless they have to wait for memory. */
  async open(file: WeightsFile, contextSize: number, isStrict: boolean): Promise<Batch> {
    const backend = await this.backend();
    requireMemory(backend, `The weights ${file.path}`, file.bytes);
    await this.#inTurn(async () => {
      if (this.#loaded.size === 0 || file.bytes * WITH_CONTEXT <= this.#spareBytes(backend)) await this.#load(file);
    });
    const batch = (!isStrict && this.#fast.get(file.sha256)) || new Batch(file, backend, isStrict);
    if (!isStrict) this.#fast.set(file.sha256, batch);
    if (!this.#batches.includes(batch)) this.#batches.push(batch);
    batch.join(contextSize);
    return batch;
  }

  submit(batch: Batch, call: Omit<Ticket, "number">): void {
    batch.add({ ...call, number: this.#tickets++ });
    if (!this.#isDriving) void this.#drive();
  }

  async close(): Promise<void> {
    await this.#inTurn(async () => {
      for (const batch of this.#batches) await batch.fail(new Error("the engine was closed"));
      await (await this.#backend?.catch(() => undefined))?.llama.dispose();
    });
  }

  async #drive(): Promise<void> {
    this.#isDriving = true;
    const backend = await this.backend();
    // Calls that were made together arrive within one turn of the event loop, and the context is sized to them all.
    await new Promise(setImmediate);
    while (this.#batches.some(({ oldest }) => oldest < Infinity)) await this.#inTurn(() => this.#turn(backend));
    this.#isDriving = false;
  }

  async #turn(backend: Backend): Promise<void> {
    for (const batch of this.#batches) batch.review(this.#loaded.get(batch.file.sha256));
    const busy = this.#batches.filter(({ oldest }) => oldest < Infinity).sort((a, b) => a.oldest - b.oldest);
    const [first] = busy;
    if (!first) return;
    const lacksBytes = this.#lacksBytes(first);
    const isCrowded = lacksBytes > Math.max(0, this.#spareBytes(backend));
    // Loading is slow, so the models that are in memory finish what they have before they give way.
    const staying = busy.find((other) => this.#lacksBytes(other) === 0 && (other.isRunning || hasTurnLeft(other)));
    const batch = (isCrowded && staying) || first;
    try {
      if (isCrowded && batch === first) await this.#evictAllBut(first);
      const weights = this.#loaded.get(batch.file.sha256);
      if (weights) await batch.turn(weights, this.#spareBytes(backend), batch === first || hasTurnLeft(batch));
      else await this.#load(batch.file);
    } catch (error) {
      await batch.fail(error);
    }
  }

  #lacksBytes(batch: Batch): number {
    const weights = this.#loaded.get(batch.file.sha256);
    return weights ? batch.lacksBytes(weights) : batch.file.bytes * WITH_CONTEXT;
  }

  #spareBytes({ sharedBytes }: Backend): number {
    return [...this.#loaded.values(), ...this.#batches].reduce((spare, { bytes }) => spare - bytes, sharedBytes);
  }

  async #load(file: WeightsFile): Promise<void> {
    if (this.#loaded.has(file.sha256)) return;
    this.#loaded.set(file.sha256, { ...file, ...(await loadWeights(await this.backend(), file.path)) });
  }

  async #evictAllBut(kept: Batch): Promise<void> {
    for (const batch of this.#batches) if (batch !== kept) await batch.release();
    for (const [sha256, { model }] of this.#loaded) {
      if (sha256 === kept.file.sha256) continue;
      this.#loaded.delete(sha256);
      await model.dispose();
    }
  }
}

function hasTurnLeft({ started }: Batch): boolean {
  return started < CALLS_A_TURN;
}
