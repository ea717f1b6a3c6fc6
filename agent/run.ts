import { Fault, type Usage } from "../models/model.ts";
import { createStopwatch, type Stopwatch } from "../models/stopwatch.ts";
import type { Mode } from "../registry/agent-parts.ts";
import type { Registered } from "../registry/bundle.ts";
import { DEFAULT_TIMEOUT_MS, seedUnder } from "../registry/bundle.ts";
import type { Fields } from "../registry/fields.ts";
import { type Input, inputHash } from "./input.ts";
import type { ApprovalStep, Trace } from "./trace.ts";

/** All that a run is given apart from its input. */
export interface Setting {
  /** Unique to the run. Idempotency keys derive from it. */
  id: string;
  seed: number;
  /** Tool results that a case gives, by tool. */
  mocks?: Fields | undefined;
  /** The script that `decide` follows, as data, for a run on another machine. */
  approvals?: unknown;
  /** For a shadow: the live arm's run, whose reads it gets in place of its own. */
  live?: Trace | undefined;
  /** A role that has to approve every write. */
  holdWrites?: string | undefined;
  /** Given the output as it is written, where nothing could still stop it. The rest is in the trace at the end. */
  onText?: ((text: string) => void) | undefined;
  /** The caller's limit on a reply, for a bundle that sets none. */
  maxTokens?: number | undefined;
  /** `pending` suspends the run. The default is `undecided`, which never acts. */
  decide?(approval: ApprovalStep): ApprovalStep["decision"];
  /** Makes the trace durable. It is called before and after each live write. */
  checkpoint?(trace: Trace): Promise<void>;
}

/** A bundle that is ready to run. Evaluation, shadow and live traffic all come through here. */
export interface Agent {
  /**
   * Resolves for whatever the bundle did, crashes included. Rejects with a ProviderError when it had no fair chance.
   * Given `from`, the trace of a run that was suspended or interrupted, it goes on from there.
   */
  run(input: Input, setting: Setting, from?: Trace): Promise<Trace>;
}

/** One run in progress. */
export interface Run {
  digest: string;
  input: Input;
  setting: Setting;
  trace: Trace;
  stopwatch: Stopwatch;
}

/** Takes a run as far as it can go. It sets the outcome, or throws a Fault. */
export type Driver = (run: Run) => Promise<void>;

export function agentOf({ digest, bundle }: Registered, mode: Mode, cancelled: AbortSignal, drive: Driver): Agent {
  return {
    async run(input, setting, from) {
      const seed = seedUnder(bundle.params, setting.seed);
      const trace: Trace = from
        ? { ...structuredClone(from), outcome: undefined }
        : { id: setting.id, mode, inputHash: inputHash(input), seed, output: null, steps: [], latencyMs: 0 };
      const stopwatch = createStopwatch(bundle.limits.timeoutMs ?? DEFAULT_TIMEOUT_MS, cancelled);
      stopwatch.elapsedMs = trace.latencyMs;
      try {
        await drive({ digest, input, setting, trace, stopwatch });
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        trace.outcome = "fault";
        trace.fault = { label: error.label, message: error.message };
      }
      trace.latencyMs = rounded(stopwatch.elapsedMs);
      return trace;
    },
  };
}

/** Starts timing a step. */
export function lap({ stopwatch }: Run): () => number {
  const before = stopwatch.elapsedMs;
  return () => rounded(stopwatch.elapsedMs - before);
}

function rounded(milliseconds: number): number {
  return Math.round(milliseconds * 100) / 100;
}

/** Adds one call's usage and cost to the run's. Once any call's is unknown, so is the total. */
export function spend(trace: Trace, isFirst: boolean, usage: Usage | undefined, costUsd: number | undefined): void {
  const [soFar, costSoFar] = [trace.usage, isFirst ? 0 : trace.costUsd];
  trace.costUsd = costSoFar === undefined || costUsd === undefined ? undefined : costSoFar + costUsd;
  if (isFirst || !usage || !soFar) trace.usage = isFirst ? usage : undefined;
  else {
    const total = (key: keyof Usage): number => (soFar[key] ?? 0) + (usage[key] ?? 0);
    trace.usage = {
      inputTokens: total("inputTokens"),
      outputTokens: total("outputTokens"),
      cacheReadTokens: total("cacheReadTokens") || undefined,
      cacheWriteTokens: total("cacheWriteTokens") || undefined,
    };
  }
}
