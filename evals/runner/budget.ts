import { count } from "../../registry/wording.ts";
import { dollars } from "../verdict/figures.ts";

export interface Caps {
  /** In US dollars. No call starts once it is reached; those in flight finish. */
  maxCost?: number | undefined;
  maxCalls?: number | undefined;
}

/** What one command has spent, on agents and judges together. */
export class Budget {
  calls = 0;
  costUsd = 0;
  /** How often a call was refused. */
  refusals = 0;
  readonly #caps: Caps;
  #hasUnpriced = false;

  constructor(caps: Caps = {}) {
    this.#caps = caps;
  }

  /** Counts a call as it starts, so that calls in flight cannot pass the cap. Gives the reason if it may not start. */
  start(): string | undefined {
    const refusal = this.#refusal();
    if (refusal) this.refusals += 1;
    else this.calls += 1;
    return refusal;
  }

  /** `calls` is how many the work took in all. */
  finish(costUsd: number | undefined, calls = 1): void {
    this.calls += calls - 1;
    this.costUsd += costUsd ?? 0;
    this.#hasUnpriced ||= costUsd === undefined;
  }

  #refusal(): string | undefined {
    const { maxCost, maxCalls = Number.POSITIVE_INFINITY } = this.#caps;
    if (this.calls >= maxCalls) return `the cap of ${count(maxCalls, "call")} was reached`;
    if (maxCost === undefined) return undefined;
    if (this.#hasUnpriced) return `a call reported no cost, so the cap of ${dollars(maxCost)} could not be kept`;
    return this.costUsd >= maxCost ? `the cap of ${dollars(maxCost)} was reached` : undefined;
  }
}
