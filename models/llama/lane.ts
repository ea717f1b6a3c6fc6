import type { LlamaContextSequence, Token } from "node-llama-cpp";
import type { Stopwatch } from "../stopwatch.ts";
import { BATCH_TOKENS } from "./backend.ts";
import type { StepKind } from "./pace.ts";
import { type Prompt, type Seat, sharedLength } from "./placement.ts";

/** One call, ready to run. */
export interface Job extends Prompt {
  tokens: Token[];
  /** The tokens that a server would already hold, and that the call is not charged for. At least `fixed`. */
  warm: number;
  /** The context that its prompt and its longest reply take. */
  room: number;
  sampler: string;
  stopwatch: Stopwatch;
  /** Writes the reply, and gives the function that hands it over. */
  generate(sequence: LlamaContextSequence): Promise<() => void>;
  fail(error: unknown): void;
}

type Outcome = { deliver(): void } | { error: unknown };

/** The library's own way to copy a sequence. It is not public, which is one reason for pinning its version. */
interface Copying {
  _copyStateFromOtherSequence(other: LlamaContextSequence, upToTokenIndex: number): Promise<boolean>;
}

/** One sequence of a context. Its call advances only when it is stepped, so all of the engine's time has an owner. */
export class Lane implements Seat {
  tokens: readonly Token[] = [];
  fixed = 0;
  readonly #sequence: LlamaContextSequence;
  /** What each of `tokens` took to evaluate. A call that reuses one is charged as the call that evaluated it was. */
  #costsMs: number[] = [];
  #job: Job | undefined;
  #outcome: Outcome | undefined;
  #isPrepaid = false;
  #resume: { go(): void; stop(error: unknown): void } | undefined;
  #onRest = (): void => {};

  constructor(sequence: LlamaContextSequence) {
    this.#sequence = sequence;
    const evaluate = sequence.evaluate.bind(sequence);
    sequence.evaluate = (tokens, options) => this.#paced(evaluate(tokens, options));
  }

  get isFree(): boolean {
    return !this.#job;
  }

  get kind(): StepKind {
    return { sampler: this.#job?.sampler ?? "", position: this.#sequence.nextTokenIndex };
  }

  /** Evaluates the job's prompt, with nothing beside it, reusing what `source` holds of it. */
  async start(job: Job, source: Lane, isStrict: boolean): Promise<void> {
    const { tokens, warm, stopwatch } = job;
    this.#job = job;
    try {
      const isRepeat = await this.#reuse(job, source, isStrict);
      await this.#evaluateTo(job.fixed, job);
      await this.#sequence.takeCheckpoint();
      await this.#evaluateTo(warm, job);
      stopwatch.charge(this.#costsMs.slice(warm).reduce((total, cost) => total + cost, 0));
      // The last stretch is left to the step that samples the first token.
      while (!isRepeat && tokens.length - this.#costsMs.length > BATCH_TOKENS) {
        stopwatch.charge(await this.#evaluateTo(this.#costsMs.length + BATCH_TOKENS, job));
      }
      await this.#untilRest(() => this.#launch(job));
      this.#isPrepaid = isRepeat;
      const elapsedMs = isRepeat ? 0 : await this.step();
      this.#note(tokens, tokens.length, elapsedMs);
      await this.#charge(elapsedMs);
    } catch (error) {
      await this.abandon(error);
    }
  }

  /** Lets the call write one more token, and gives the time that passed. Lanes stepped together share a batch. */
  async step(): Promise<number> {
    const started = performance.now();
    if (this.#resume) await this.#untilRest(this.#resume.go);
    return performance.now() - started;
  }

  /** Charges the call for a step, and ends it if it is done, out of time or cancelled. */
  settle(elapsedMs: number): Promise<void> {
    const dueMs = this.#isPrepaid ? 0 : elapsedMs;
    this.#isPrepaid = false;
    return this.#charge(dueMs);
  }

  async abandon(error: unknown): Promise<void> {
    const resume = this.#resume;
    if (resume) await this.#untilRest(() => resume.stop(error));
    this.#end({ error });
  }

  async #charge(elapsedMs: number): Promise<void> {
    try {
      this.#job?.stopwatch.charge(elapsedMs);
    } catch (error) {
      return this.abandon(error);
    }
    if (this.#outcome) this.#end(this.#outcome);
  }

  #end(outcome: Outcome): void {
    if ("error" in outcome) this.#job?.fail(outcome.error);
    else outcome.deliver();
    [this.#job, this.#outcome] = [undefined, undefined];
  }

  /** Keeps the start of the prompt that is already evaluated. True if that is all of it. */
  async #reuse({ tokens, fixed }: Job, source: Lane, isStrict: boolean): Promise<boolean> {
    const sequence = this.#sequence;
    let known = sharedLength(tokens, source.tokens);
    // Where a batch begins and ends changes its arithmetic, so a strict call reuses only what it would have made.
    if (isStrict) known = source.fixed === fixed && known >= fixed ? fixed : 0;
    const wanted = tokens.slice(0, Math.min(known, tokens.length - 1));
    const costsMs = source.#costsMs;
    if (source !== this) {
      const copying = sequence as unknown as Copying;
      const isCopied = await copying._copyStateFromOtherSequence(source.#sequence, source.#sequence.nextTokenIndex);
      if (!isCopied) await sequence.clearHistory();
    }
    await sequence.adaptStateToTokens(wanted, false);
    // A recurrent model can go back only to a checkpoint, and so may keep less than was asked.
    if (isStrict && sequence.nextTokenIndex < wanted.length) await sequence.clearHistory();
    const isRepeat = known === tokens.length && sequence.nextTokenIndex === wanted.length;
    this.#costsMs = costsMs.slice(0, isRepeat ? known : sequence.nextTokenIndex);
    [this.tokens, this.fixed] = [tokens.slice(0, this.#costsMs.length), fixed];
    return isRepeat;
  }

  async #evaluateTo(end: number, { tokens, stopwatch }: Job): Promise<number> {
    const began = performance.now();
    while (this.#costsMs.length < end) {
      stopwatch.cancelled.throwIfAborted();
      const [from, started] = [this.#costsMs.length, performance.now()];
      const to = Math.min(end, from + BATCH_TOKENS);
      await this.#sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(from, to));
      this.#note(tokens, to, performance.now() - started);
    }
    return performance.now() - began;
  }

  #note(tokens: readonly Token[], end: number, elapsedMs: number): void {
    const added = end - this.#costsMs.length;
    this.#costsMs = this.#costsMs.concat(Array(added).fill(elapsedMs / added));
    this.tokens = tokens.slice(0, end);
  }

  #launch(job: Job): void {
    const finish = (outcome: Outcome): void => {
      this.#outcome = outcome;
      this.#onRest();
    };
    job.generate(this.#sequence).then(
      (deliver) => finish({ deliver }),
      (error: unknown) => finish({ error }),
    );
  }

  /** Resolves when the call has ended, or waits for its next step. */
  #untilRest(wake: () => void): Promise<void> {
    return new Promise((resolve) => {
      [this.#onRest, this.#resume] = [resolve, undefined];
      wake();
    });
  }

  async *#paced(tokens: ReturnType<LlamaContextSequence["evaluate"]>): ReturnType<LlamaContextSequence["evaluate"]> {
    try {
      for (let replacement: Parameters<typeof tokens.next>[0]; ; ) {
        await new Promise<void>((go, stop) => {
          this.#resume = { go, stop };
          this.#onRest();
        });
        const next = await tokens.next(replacement);
        if (next.done) return;
        replacement = yield next.value;
      }
    } finally {
      await tokens.return();
    }
  }
}
