import type { LlamaContext } from "node-llama-cpp";
import { messageOf } from "../../registry/errors.ts";
import { count } from "../../registry/wording.ts";
import type { Stopwatch } from "../stopwatch.ts";
import {
  BATCH_TOKENS,
  type Backend,
  contextBytes,
  type LoadedWeights,
  requireMemory,
  tooLittleMemory,
} from "./backend.ts";
import { type Job, Lane } from "./lane.ts";
import { Pace } from "./pace.ts";
import { nextPrompt, place, type Shape, sequencesFor, shapeFor } from "./placement.ts";

export interface WeightsFile {
  sha256: string;
  path: string;
  bytes: number;
}

/** A call that waits for its turn. Its prompt can be tokenised only once the weights are loaded. */
export interface Ticket {
  /** Counts up across all of an engine's batches. */
  number: number;
  stopwatch: Stopwatch;
  prepare(weights: LoadedWeights): Job;
  fail(error: unknown): void;
}

interface Waiting {
  ticket: Ticket;
  job?: Job;
}

/** One step in this many is taken by one call alone, to keep the pace current. */
const TIMED_EVERY = 12;
/** How often the oldest call may be passed over for one with more to reuse. */
const MOST_PASSED_OVER = 16;

/** The calls that share one context: those of all fast bundles on the same weights, or of one strict bundle. */
export class Batch {
  /** What its context takes. */
  bytes = 0;
  /** Calls started since its context was made. */
  started = 0;
  readonly #backend: Backend;
  readonly #isStrict: boolean;
  readonly #pace = new Pace();
  readonly #numbers = new Map<Lane, number>();
  #waiting: Waiting[] = [];
  #lanes: Lane[] = [];
  #context: LlamaContext | undefined;
  /** The sequences that were wanted when the context was made. Memory may have allowed fewer. */
  #sequencesAsked = 0;
  #bundles = 0;
  #longest = 0;
  #steps = 0;
  #passedOver = 0;

  constructor(
    readonly file: WeightsFile,
    backend: Backend,
    isStrict: boolean,
  ) {
    this.#backend = backend;
    this.#isStrict = isStrict;
  }

  /** Makes room for one more bundle's opening to stay evaluated. */
  join(contextSize: number): void {
    this.#bundles += 1;
    this.#longest = Math.max(this.#longest, contextSize);
  }

  add(ticket: Ticket): void {
    this.#waiting.push({ ticket });
  }

  get isRunning(): boolean {
    return this.#running().length > 0;
  }

  /** The number of its oldest call, or Infinity if it has none. */
  get oldest(): number {
    const running = this.#running().map((lane) => this.#numbers.get(lane) ?? Infinity);
    return Math.min(this.#waiting[0]?.ticket.number ?? Infinity, ...running);
  }

  /** Drops the calls that were cancelled and, given the weights, tokenises the rest. */
  review(weights: LoadedWeights | undefined): void {
    this.#waiting = this.#waiting.filter((waiting) => {
      try {
        waiting.ticket.stopwatch.cancelled.throwIfAborted();
        if (weights) waiting.job ??= waiting.ticket.prepare(weights);
        return true;
      } catch (error) {
        waiting.ticket.fail(error);
        return false;
      }
    });
  }

  /** The least memory that it must be given before it can go on. */
  lacksBytes({ model }: LoadedWeights): number {
    if (this.isRunning || !this.#isOutgrown()) return 0;
    return Math.max(0, contextBytes(model, this.#room(), 1) - this.bytes);
  }

  /** Does one piece of work: makes a context, starts a call, or writes a token of each. */
  async turn(weights: LoadedWeights, spareBytes: number, mayStart: boolean): Promise<void> {
    // A context that has been outgrown takes no more calls, and is replaced once it is empty.
    if (this.#isOutgrown()) return this.isRunning ? this.#step() : this.#grow(weights, spareBytes + this.bytes);
    const hasStarted = mayStart && this.#lanes.some(({ isFree }) => isFree) && (await this.#startNext());
    if (!hasStarted) await this.#step();
  }

  async fail(error: unknown): Promise<void> {
    for (const { ticket } of this.#waiting.splice(0)) ticket.fail(error);
    for (const lane of this.#running()) await lane.abandon(error);
    await this.release();
  }

  /** Gives up its context. Calls that wait go on waiting. */
  async release(): Promise<void> {
    const context = this.#context;
    [this.#context, this.#lanes, this.bytes, this.started] = [undefined, [], 0, 0];
    this.#numbers.clear();
    await context?.dispose();
  }

  #running(): Lane[] {
    return this.#lanes.filter(({ isFree }) => !isFree);
  }

  #room(): number {
    return this.#waiting.reduce((most, { job }) => Math.max(most, job?.room ?? 0), 0);
  }

  #sequencesWanted(): number {
    const calls = Math.max(this.#bundles, this.#waiting.length + this.#running().length);
    return this.#isStrict ? 1 : sequencesFor(calls, this.#backend.parallel);
  }

  #isOutgrown(): boolean {
    if (this.#room() === 0) return false;
    return this.#room() > (this.#context?.contextSize ?? 0) || this.#sequencesWanted() > this.#sequencesAsked;
  }

  async #grow({ model }: LoadedWeights, spareBytes: number): Promise<void> {
    const tokens = Math.max(this.#room(), this.#context?.contextSize ?? 0);
    const sequences = Math.max(this.#sequencesWanted(), this.#sequencesAsked);
    const bytesOf = (shape: Shape): number => contextBytes(model, shape.contextSize, shape.sequences);
    const contextSize = this.#room() === tokens ? this.#longest : tokens;
    const shape = shapeFor(tokens, { sequences, contextSize }, (tried) => bytesOf(tried) <= spareBytes);
    const what = `The weights and a context of ${count(shape.contextSize, "token")}`;
    requireMemory(this.#backend, what, this.file.bytes + bytesOf(shape));
    await this.release();
    const settings = { batchSize: BATCH_TOKENS, swaFullCache: true, failedCreationRemedy: false } as const;
    const context = await model.createContext({ ...shape, ...settings }).catch((error: unknown) => {
      throw tooLittleMemory(`${what} could not be held (${messageOf(error)}).`, error);
    });
    [this.#context, this.bytes, this.#sequencesAsked] = [context, bytesOf(shape), sequences];
    this.#lanes = Array.from({ length: shape.sequences }, () => new Lane(context.getSequence()));
  }

  async #startNext(): Promise<boolean> {
    const jobs = this.#waiting.flatMap(({ job }) => job ?? []);
    if (jobs.length === 0) return false;
    const index = this.#isStrict || this.#passedOver >= MOST_PASSED_OVER ? 0 : nextPrompt(jobs, this.#lanes);
    this.#passedOver = index === 0 ? 0 : this.#passedOver + 1;
    const [{ ticket, job } = {}] = this.#waiting.splice(index, 1);
    const { seat = -1, source = -1 } = job ? place(job, this.#lanes) : {};
    const [lane, from] = [this.#lanes[seat], this.#lanes[source]];
    if (!ticket || !job || !lane || !from) throw new Error("a call was started with no sequence to run in");
    this.#numbers.set(lane, ticket.number);
    this.started += 1;
    await lane.start(job, from, this.#isStrict);
    return true;
  }

  async #step(): Promise<void> {
    const running = this.#running();
    const paces = running.map(({ kind }) => this.#pace.stepMs(kind));
    const isTimed = running.length === 1 || ++this.#steps % TIMED_EVERY === 0;
    const due = isTimed ? Math.floor(this.#steps / TIMED_EVERY) % running.length : -1;
    const alone = running[paces.indexOf(undefined)] ?? running[due];
    if (alone) {
      const { kind } = alone;
      const elapsedMs = await alone.step();
      this.#pace.record(kind, elapsedMs);
      return alone.settle(elapsedMs);
    }
    // llama.cpp evaluates sequences together only when they come in rising order.
    await Promise.all(running.map((lane) => lane.step()));
    for (const [index, lane] of running.entries()) await lane.settle(paces[index] ?? 0);
  }
}
