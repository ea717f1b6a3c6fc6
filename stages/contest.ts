import { type Bet, blockBet, canaryWealth, passBet, rateBet } from "../evals/stats/betting.ts";
import { EPSILON } from "../evals/stats/paired.ts";
import { wilson } from "../evals/stats/proportion.ts";
import type { Metric } from "../registry/rollout-plan.ts";
import type { Arm } from "./observation.ts";
import type { Phase } from "./phase.ts";

/** 1 / 0.05. */
const THRESHOLD = 20;
/** A few clean keys do not show that the previous bundle never failed. */
const LEAST_RATE = 0.01;

/** A key's shares of failed requests on one arm. `doubt` also counts those that could not be measured. */
export interface Shares {
  failed: number;
  doubt: number;
}

/** The statistics of one metric in one phase. The unit is the key: one unhappy user's retries are one failure. */
export class Contest {
  readonly name: Metric;
  readonly requests = { control: { failed: 0, doubt: 0 }, candidate: { failed: 0, doubt: 0 } };
  readonly #phase: Phase;
  readonly #advance: Bet;
  readonly #harm: Bet | undefined;
  readonly #failedKeys = { control: 0, candidate: 0 };
  readonly #control = { keys: 0, failed: 0 };
  /** The control keys that have settled since the last of the canary's. */
  #recent = { keys: 0, failed: 0 };

  constructor(name: Metric, phase: Phase) {
    const rate = phase.rates[name];
    [this.name, this.#phase, this.#advance] = [name, phase, passBet(phase.margin)];
    this.#harm = phase.stage === "shadow" ? blockBet(phase.margin / 2) : rate === undefined ? undefined : rateBet(rate);
  }

  /** Counts a key once, at its first failure. */
  keyFailed(arm: Arm): void {
    this.#failedKeys[arm] += 1;
  }

  /** Feeds a key's frozen outcome. In shadow it has both arms. */
  keySettled(control: Shares | undefined, candidate: Shares | undefined): void {
    for (const sums of control ? [this.#control, this.#recent] : []) {
      sums.keys += 1;
      sums.failed += control?.failed ?? 0;
    }
    if (!candidate) return;
    if (this.#phase.stage === "watch") this.#harm?.feed(candidate.failed);
    else if (this.#recent.keys > 0) {
      const expected = this.#recent.failed / this.#recent.keys;
      this.#advance.feed(expected - candidate.doubt);
      this.#harm?.feed(expected - candidate.failed);
      this.#recent = { keys: 0, failed: 0 };
    }
  }

  /** 1 or more is harm. */
  towardsRollback(pairs: number): number {
    const { stage, share, gauge, canarySteps } = this.#phase;
    if (this.#isExact) return Number(pairs >= this.#phase.minRequests && this.#dropsExactly("failed", pairs));
    if (stage === "shadow") return progress(this.#harm?.wealth ?? 1, THRESHOLD);
    if (stage === "watch") return progress(this.#harm?.wealth ?? 1, THRESHOLD * gauge.metrics.length);
    const wealth = canaryWealth(share, this.#failedKeys.candidate, this.#failedKeys.control);
    return progress(wealth, THRESHOLD * gauge.metrics.length * canarySteps);
  }

  advance(pairs: number): { towardsAdvance: number; keysNeeded: number | null } {
    const { stage, share, minRequests, gauge } = this.#phase;
    if (stage === "shadow" && gauge.exact) {
      const keysNeeded = this.#isExact && this.#dropsExactly("doubt", pairs) ? null : Math.max(0, minRequests - pairs);
      return { towardsAdvance: keysNeeded === null ? 0 : Math.min(1, pairs / minRequests), keysNeeded };
    }
    const outcomes = this.#advance.outcomesToReach(THRESHOLD);
    // A canary key that follows another has no control to be compared with.
    const keysNeeded = outcomes && Math.ceil(outcomes / (stage === "canary" ? 1 - share : 1));
    return { towardsAdvance: Math.min(1, progress(this.#advance.wealth, THRESHOLD)), keysNeeded };
  }

  /** The most that the control's rate is likely to be. */
  get controlRate(): number | undefined {
    const { keys, failed } = this.#control;
    const rate = Math.max(LEAST_RATE, wilson(failed, keys).high);
    return rate < 0.99 ? rate : undefined;
  }

  /** Even deterministic bundles take a different time on each run. */
  get #isExact(): boolean {
    return this.#phase.stage === "shadow" && this.#phase.gauge.exact && this.name !== "slow";
  }

  #dropsExactly(counting: keyof Shares, pairs: number): boolean {
    const { control, candidate } = this.requests;
    return candidate[counting] - control.failed > (this.#phase.step?.margin ?? 0) * pairs + EPSILON;
  }
}

function progress(wealth: number, threshold: number): number {
  return Math.max(0, Math.log(wealth) / Math.log(threshold));
}
