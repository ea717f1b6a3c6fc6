import type { Cost } from "./measure.ts";

const TIMES_PROMPTFOO = new Map([
  [10, 4],
  [1_000, 10],
  [10_000, 30],
]);
const LARGE = { cases: 10_000, maxTimesBare: 3, maxMb: 200 };

export interface Figure {
  text: string;
  /** Undefined when this size has no target for it. */
  target?: { text: string; met: boolean } | undefined;
}

/** How one way of running gate stands against the others, and against the targets for this many cases. */
export function standing(cases: number, gate: Cost, bare: Cost, promptfoo: Cost | undefined): Figure[] {
  const large = cases === LARGE.cases;
  const timesBare = gate.seconds / bare.seconds;
  const figures: Figure[] = [
    {
      text: `${timesBare.toFixed(2)} times the bare loop's time`,
      target: large ? { text: `at most ${LARGE.maxTimesBare}`, met: timesBare <= LARGE.maxTimesBare } : undefined,
    },
  ];
  if (promptfoo) {
    const [times, least] = [promptfoo.seconds / gate.seconds, TIMES_PROMPTFOO.get(cases)];
    const target = least === undefined ? undefined : { text: `at least ${least}`, met: times >= least };
    figures.unshift({ text: `${times.toFixed(1)} times as fast as promptfoo`, target });
  }
  if (large) {
    const target = { text: `under ${LARGE.maxMb}`, met: gate.peakMb < LARGE.maxMb };
    figures.push({ text: `${gate.peakMb.toFixed(0)} MB`, target });
  }
  return figures;
}
