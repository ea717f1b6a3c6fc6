// How often the overall rule passes, leaves open and blocks a candidate whose true change is known.
// Usage: npm run simulate [-- <runs for each cell>]
import * as z from "zod";
import { defaultMargin, EPSILON } from "../evals/stats/paired.ts";
import type { CaseEvidence, TrialScore } from "../evals/verdict/evidence.ts";
import { judge } from "../evals/verdict/judge.ts";

const RUNS = z.coerce.number().int().positive().default(2000).parse(process.argv[2]);
const SIZES = [
  [6, 10],
  [30, 3],
  [200, 3],
  [1000, 1],
] as const;

/** Cases nearly always pass, or nearly always fail, or are a toss-up. Two runs disagree on 10% of them. */
const KINDS = [
  { share: 0.7, passRate: 0.98 },
  { share: 0.168, passRate: 0.02 },
  { share: 0.132, passRate: 0.5 },
];
const BASELINE_SCORE = KINDS.reduce((score, { share, passRate }) => score + share * passRate, 0);

type Random = () => number;

/** Mulberry32. */
function seeded(seed: number): Random {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
}

function drawPassRate(random: Random): number {
  let left = random();
  for (const { share, passRate } of KINDS) {
    left -= share;
    if (left < 0) return passRate;
  }
  return 0.5;
}

/** The candidate loses the same share of its passes on every case, so that these cases' true change is `-drop`. */
function drawCases(size: number, repeats: number, drop: number, random: Random): CaseEvidence[] {
  const rates = Array.from({ length: size }, () => drawPassRate(random));
  const score = rates.reduce((total, rate) => total + rate) / size;
  if (score <= drop) return drawCases(size, repeats, drop, random);
  const run = (rate: number): TrialScore[] =>
    Array.from({ length: repeats }, () => ({ score: Number(random() < rate), labels: [] }));
  return rates.map((rate, index) => ({
    id: String(index),
    class: undefined,
    tags: [],
    labels: [],
    metrics: [],
    baseline: run(rate),
    candidate: run(rate * (1 - drop / score)),
  }));
}

function simulate(size: number, repeats: number, drop: number): { verdicts: string; scoredLower: string } {
  const random = seeded(size);
  const counts = { pass: 0, inconclusive: 0, block: 0 };
  let scoredLower = 0;
  for (let run = 0; run < RUNS; run++) {
    const cases = drawCases(size, repeats, drop, random);
    // With no classes, labels or second looks, the overall rule decides.
    const { verdict, delta } = judge({ mode: "sampled", cases, commonLabels: [], canRerun: false }, {});
    counts[verdict] += 1;
    if (delta && delta.mean < -EPSILON) scoredLower += 1;
  }
  return { verdicts: Object.values(counts).map(percentOfRuns).join(" / "), scoredLower: percentOfRuns(scoredLower) };
}

function percentOfRuns(runs: number): string {
  return ((100 * runs) / RUNS).toFixed(1);
}

function printRow(cells: readonly string[]): void {
  process.stdout.write(`| ${cells.join(" | ")} |\n`);
}

const baseline = `a baseline that scores ${Math.round(100 * BASELINE_SCORE)}%`;
process.stdout.write(`Pass / inconclusive / block, in % of ${RUNS} seeded runs, against ${baseline}.\n\n`);
const naive = '"Candidate scored lower" blocks an equal one';
const header = ["N × k", "Margin", "Equal", "Drop = margin", "−10 points", "−20 points", naive];
printRow(header);
printRow(header.map(() => "---"));
for (const [size, repeats] of SIZES) {
  const margin = defaultMargin(size * repeats);
  const equal = simulate(size, repeats, 0);
  const worse = [margin, 0.1, 0.2].map((drop) => simulate(size, repeats, drop).verdicts);
  const shape = `${size.toLocaleString("en-US")} × ${repeats}`;
  printRow([shape, (100 * margin).toFixed(1), equal.verdicts, ...worse, equal.scoredLower]);
}
