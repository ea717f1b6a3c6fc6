// How often gate passes, leaves open and blocks a candidate whose true change is known, with all its rules together.
// Usage: npm run simulate [-- <runs for each cell>]. It exits 1 if a figure misses its target.
import * as z from "zod";
import { defaultMargin, EPSILON } from "../evals/stats/paired.ts";
import { type Scenario, type Simulated, seeded, simulate } from "./simulation/world.ts";

const RUNS = z.coerce.number().int().positive().default(2000).parse(process.argv[2]);
const SIZES = [6, 30, 60, 100, 200, 1000];
const SET_MARGIN = 0.1;
const FIXED_THRESHOLD = 0.75;
const TARGETS = { falseBlocks: 0.05, falsePasses: 0.06, equalPasses: 0.85, equalPassesFrom: 30 };
const SAVINGS = [
  { cases: 1000, drop: 0.1, target: 0.7 },
  { cases: 1000, drop: 0.2, target: 0 },
  { cases: 10_000, drop: 0.1, target: 0.95 },
  { cases: 10_000, drop: 0.2, target: 0 },
];

const MEASURES = {
  pass: ({ verdict }: Simulated) => Number(verdict.verdict === "pass"),
  inconclusive: ({ verdict }: Simulated) => Number(verdict.verdict === "inconclusive"),
  block: ({ verdict }: Simulated) => Number(verdict.verdict === "block"),
  scoredLower: ({ verdict }: Simulated) => Number((verdict.delta?.mean ?? 0) < -EPSILON),
  underThreshold: ({ verdict }: Simulated) => Number((verdict.candidate.score ?? 0) < FIXED_THRESHOLD),
  saved: ({ calls, planned }: Simulated) => 1 - calls / planned,
};
type Rates = (measure: keyof typeof MEASURES) => number;

async function ratesOf(scenario: Scenario, runs: number): Promise<Rates> {
  const random = seeded(scenario.cases);
  const totals = new Map<string, number>();
  for (let run = 0; run < runs; run++) {
    const result = await simulate(scenario, random);
    for (const [name, measure] of Object.entries(MEASURES)) totals.set(name, (totals.get(name) ?? 0) + measure(result));
  }
  return (measure) => (totals.get(measure) ?? 0) / runs;
}

const misses: string[] = [];
const percent = (share: number): string => (100 * share).toFixed(1);
const verdicts = (rates: Rates): string =>
  [rates("pass"), rates("inconclusive"), rates("block")].map(percent).join(" / ");

function printRow(...cells: string[]): void {
  process.stdout.write(`| ${cells.join(" | ")} |\n`);
}

function printHeader(title: string, ...cells: string[]): void {
  process.stdout.write(`\n${title}\n\n`);
  printRow(...cells);
  printRow(...cells.map(() => "---"));
}

function checkErrors(name: string, equal: Rates, atMargin: Rates): void {
  if (equal("block") > TARGETS.falseBlocks) misses.push(`${name}: too many false blocks`);
  if (atMargin("pass") > TARGETS.falsePasses) misses.push(`${name}: too many false passes`);
}

const naive: string[][] = [];
const columns = ["Cases", "Margin", "Equal", "Drop = margin"];
printHeader(`Pass / inconclusive / block, in % of ${RUNS} runs.`, ...columns, "−10 points", "−20 points");
for (const cases of SIZES) {
  // The margin of the first repeats. A top-up narrows it.
  const margin = defaultMargin(cases * (cases > 200 ? 1 : 3));
  const withDrop = (drop: number): Promise<Rates> => ratesOf({ cases, drop }, RUNS);
  const [equal, atMargin, ten, twenty] = [
    await withDrop(0),
    await withDrop(margin),
    await withDrop(0.1),
    await withDrop(0.2),
  ];
  printRow(cases.toLocaleString("en-US"), percent(margin), ...[equal, atMargin, ten, twenty].map(verdicts));
  checkErrors(`${cases} cases`, equal, atMargin);
  if (cases >= TARGETS.equalPassesFrom && equal("pass") < TARGETS.equalPasses)
    misses.push(`${cases} cases: too few passes`);
  const errors = [
    [equal("block"), atMargin("pass")],
    [equal("scoredLower"), 1 - atMargin("scoredLower")],
    [equal("underThreshold"), 1 - atMargin("underThreshold")],
  ];
  naive.push([cases.toLocaleString("en-US"), ...errors.map((pair) => pair.map(percent).join(" / "))]);
}

printHeader(
  "Blocks an equal candidate / passes a drop of the margin, in %.",
  "Cases",
  "gate",
  "Candidate scored lower",
  `Score under ${percent(FIXED_THRESHOLD)}%`,
);
for (const row of naive) printRow(...row);

printHeader(`With policy.margin at ${SET_MARGIN}.`, ...columns);
for (const cases of SIZES.filter((size) => size >= TARGETS.equalPassesFrom)) {
  const withDrop = (drop: number): Promise<Rates> => ratesOf({ cases, drop, margin: SET_MARGIN }, RUNS);
  const [equal, atMargin] = [await withDrop(0), await withDrop(SET_MARGIN)];
  printRow(cases.toLocaleString("en-US"), percent(SET_MARGIN), verdicts(equal), verdicts(atMargin));
  checkErrors(`${cases} cases with a set margin`, equal, atMargin);
}

const fewerRuns = Math.ceil(RUNS / 10);
printHeader(`Stopping early, over ${fewerRuns} runs.`, "Cases", "Drop", "Calls saved, %", "Blocked, %");
for (const { cases, drop, target } of SAVINGS) {
  const rates = await ratesOf({ cases, drop }, fewerRuns);
  printRow(cases.toLocaleString("en-US"), percent(drop), percent(rates("saved")), percent(rates("block")));
  if (rates("saved") < target) misses.push(`${cases} cases: too few calls saved`);
}

process.stdout.write(`\n${misses.length > 0 ? `Missed:\n${misses.join("\n")}` : "Every target is met."}\n`);
process.exitCode = Number(misses.length > 0);
