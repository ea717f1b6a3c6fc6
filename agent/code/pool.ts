import { availableParallelism } from "node:os";
import { ProviderError } from "../../models/model.ts";
import type { Stopwatch } from "../../models/stopwatch.ts";
import { messageOf } from "../../registry/errors.ts";
import type { Child } from "./child.ts";

/** A started process that serves one call at a time. */
export interface Worker {
  /** Resolves when it can take calls. */
  ready: Promise<unknown>;
  child: Child;
}

export const START_TIMEOUT_MS = 60_000;
/** A call waits this long for a busy worker before another is started: quick code needs only one. */
const PATIENCE_MS = 25;

/** Long-lived workers, one call each at a time, so that one that hangs or dies costs only that call. */
export class Pool<W extends Worker> {
  readonly #name: string;
  readonly #start: () => W;
  readonly #all = new Set<W>();
  readonly #idle: W[] = [];
  readonly #waiting: { sinceMs: number; resolve(worker: W): void; reject(error: unknown): void }[] = [];
  #starting = 0;
  #growth: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(name: string, start: () => W) {
    this.#name = name;
    this.#start = start;
  }

  /** Only `work` goes on the stopwatch. A worker whose call fails is stopped, since its state is unknown. */
  async use<T>(stopwatch: Stopwatch, work: (worker: W) => Promise<T>): Promise<T> {
    const worker = await this.#acquire();
    try {
      const result = await stopwatch.time(() => work(worker));
      this.#release(worker);
      return result;
    } catch (error) {
      await this.#retire(worker);
      throw error;
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#growth);
    for (const waiter of this.#waiting.splice(0)) waiter.reject(new Error(`${this.#name} was closed`));
    await Promise.all([...this.#all].map((worker) => this.#retire(worker)));
  }

  #acquire(): W | Promise<W> {
    if (this.#closed) throw new Error(`${this.#name} was closed`);
    for (let worker = this.#idle.pop(); worker; worker = this.#idle.pop()) {
      if (worker.child.isAlive) return worker;
      void this.#retire(worker);
    }
    return new Promise((resolve, reject) => {
      this.#waiting.push({ sinceMs: performance.now(), resolve, reject });
      if (!this.#growth) this.#grow();
    });
  }

  #release(worker: W): void {
    const waiter = this.#waiting.shift();
    if (waiter) waiter.resolve(worker);
    else this.#idle.push(worker);
  }

  #retire(worker: W): Promise<void> {
    this.#all.delete(worker);
    return worker.child.stop();
  }

  #grow(): void {
    const next = this.#waiting[this.#starting];
    const isOverdue = next && performance.now() - next.sinceMs >= PATIENCE_MS && this.#all.size > this.#starting;
    if (next && (this.#all.size === 0 || (isOverdue && this.#starting < availableParallelism()))) void this.#add();
    this.#growth = this.#waiting.length > 0 ? setTimeout(() => this.#grow(), PATIENCE_MS) : undefined;
  }

  async #add(): Promise<void> {
    const worker = this.#start();
    this.#all.add(worker);
    this.#starting += 1;
    const timer = setTimeout(
      () => worker.child.stop(`it was not ready within ${START_TIMEOUT_MS / 1000} s`),
      START_TIMEOUT_MS,
    );
    try {
      await worker.ready;
      this.#release(worker);
    } catch (error) {
      await this.#retire(worker);
      const failure = new ProviderError("unreachable", `${this.#name} did not start: ${messageOf(error)}`);
      // While other workers run, the calls can wait for those.
      if (this.#all.size === 0) for (const waiter of this.#waiting.splice(0)) waiter.reject(failure);
    } finally {
      clearTimeout(timer);
      this.#starting -= 1;
    }
  }
}
