const LEAST_SAMPLES = 3;
const KEPT_SAMPLES = 9;
/** A step slows as its sequence grows, so steps are compared only with those at about the same length. */
const BAND_TOKENS = 128;

export interface StepKind {
  /** Names the way of sampling: a grammar makes a step slower. */
  sampler: string;
  position: number;
}

/**
 * How long one token takes with nothing beside it. A call in a batch is charged this for each step. Its share of the
 * batch's time would flatter it, and the batch's whole time would blame it for its neighbours.
 */
export class Pace {
  readonly #samples = new Map<string, number[]>();

  record(kind: StepKind, elapsedMs: number): void {
    this.#samples.set(keyOf(kind), [...(this.#samples.get(keyOf(kind)) ?? []), elapsedMs].slice(-KEPT_SAMPLES));
  }

  /** The median of the latest steps of this kind. Undefined until enough have been timed. */
  stepMs(kind: StepKind): number | undefined {
    const samples = this.#samples.get(keyOf(kind)) ?? [];
    return samples.length < LEAST_SAMPLES ? undefined : samples.toSorted((a, b) => a - b)[samples.length >> 1];
  }
}

function keyOf({ sampler, position }: StepKind): string {
  return `${Math.floor(position / BAND_TOKENS)} ${sampler}`;
}
