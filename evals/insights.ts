import * as z from "zod";
import { groupBy } from "../registry/groups.ts";
import { setScores } from "./checks/set.ts";
import { clopperPearson } from "./stats/exact.ts";
import { mean, percentile, sum } from "./stats/paired.ts";
import { passPowers } from "./stats/pass-k.ts";
import type { CaseEvidence, Evidence, Role, TrialScore } from "./verdict/evidence.ts";

const MOST_POWERS = 10;
const MOST_NAMED = 20;

const Spread = z.object({ p5: z.number(), p50: z.number(), p95: z.number() }).nullable();

/** How alike an arm's repeats were, which says nothing about whether they were right. */
const Consistency = z.object({
  /** pass^1, pass^2, …, over the cases with no missing trial. */
  passK: z.array(z.number()),
  /** The share of cases whose repeats all got the same score, and all gave the same text. */
  sameScore: z.number(),
  sameOutput: z.number().nullable(),
  flips: z.int(),
  flipped: z.array(z.object({ id: z.string(), passes: z.int(), trials: z.int() })),
  costUsd: Spread,
  latencyMs: Spread,
});
export type Consistency = z.infer<typeof Consistency>;

const Groups = z.array(z.object({ name: z.string(), trials: z.int(), cases: z.int(), example: z.string() }));
const Rate = z.object({ value: z.number(), low: z.number(), high: z.number() }).nullable();

/** What a run shows beyond its verdict. None of it decides anything. All but `consistency` is of the candidate. */
export const Insights = z.object({
  consistency: z.object({ baseline: Consistency.nullable(), candidate: Consistency }).nullable(),
  failures: z.object({ byClass: Groups, byTag: Groups, byReason: Groups }),
  /** `counts[expected][given]`. The last column is for outputs that were none of the levels. */
  confusion: z.array(z.object({ name: z.string(), levels: z.array(z.string()), counts: z.array(z.array(z.int())) })),
  sets: z.array(z.object({ name: z.string(), precision: z.number(), recall: z.number(), f1: z.number() })),
  guards: z.array(
    z.object({
      name: z.string(),
      caught: z.int(),
      missed: z.int(),
      falseAlarms: z.int(),
      quiet: z.int(),
      unscored: z.int(),
      catchRate: Rate,
      falseAlarmRate: Rate,
      missedIn: z.array(z.string()),
      falseAlarmsIn: z.array(z.string()),
    }),
  ),
  /** Cases that a judge flagged and the phrase check let through. */
  judgeOnly: z.object({ cases: z.int(), examples: z.array(z.object({ id: z.string(), why: z.string() })) }),
});
export type Insights = z.infer<typeof Insights>;

export function insightsOf({ cases, mode }: Evidence): Insights {
  const candidate = consistencyOf(cases, "candidate");
  const judgeOnly = cases.flatMap(({ id, candidate: trials }) => {
    const why = trials.find((trial) => trial.judgeOnly)?.judgeOnly;
    return why ? [{ id, why }] : [];
  });
  return {
    consistency: candidate && { baseline: mode === "alone" ? null : consistencyOf(cases, "baseline"), candidate },
    failures: {
      byClass: failuresBy(cases, (item) => (item.class === undefined ? [] : [item.class])),
      byTag: failuresBy(cases, (item) => item.tags),
      byReason: failuresBy(cases, (_item, { labels, unlabelled = [] }) => [...labels, ...unlabelled]),
    },
    ...readingsOf(cases),
    guards: guardsOf(cases),
    judgeOnly: { cases: judgeOnly.length, examples: judgeOnly.slice(0, MOST_NAMED) },
  };
}

function consistencyOf(cases: readonly CaseEvidence[], role: Role): Consistency | null {
  const repeated = cases
    .map(({ id, [role]: scored }) => ({ id, scored }))
    .filter(({ scored }) => scored.length > 1 && scored.every(({ score }) => score !== undefined));
  if (repeated.length === 0) return null;
  const tallies = repeated.map(({ id, scored }) => {
    return { id, passes: scored.filter(({ score }) => score === 1).length, trials: scored.length };
  });
  const flipped = tallies.filter(({ passes, trials }) => passes > 0 && passes < trials);
  const all = repeated.flatMap(({ scored }) => scored);
  const alike = (key: "score" | "answer"): number =>
    mean(repeated.map(({ scored }) => Number(new Set(scored.map((trial) => trial[key])).size === 1))) ?? 0;
  const fewest = tallies.reduce((least, { trials }) => Math.min(least, trials), MOST_POWERS);
  return {
    passK: passPowers(tallies, fewest),
    sameScore: alike("score"),
    sameOutput: all.some(({ answer }) => answer) ? alike("answer") : null,
    flips: flipped.length,
    flipped: flipped.slice(0, MOST_NAMED),
    costUsd: spreadOf(all.flatMap(({ costUsd }) => costUsd ?? [])),
    latencyMs: spreadOf(all.flatMap(({ latencyMs }) => latencyMs ?? [])),
  };
}

function spreadOf(values: readonly number[]): z.infer<typeof Spread> {
  const at = (share: number): number => percentile(values, share) ?? 0;
  return values.length === 0 ? null : { p5: at(0.05), p50: at(0.5), p95: at(0.95) };
}

function failuresBy(
  cases: readonly CaseEvidence[],
  namesOf: (item: CaseEvidence, trial: TrialScore) => readonly string[],
): z.infer<typeof Groups> {
  const failed = cases.flatMap((item) =>
    item.candidate.filter(({ score = 1 }) => score < 1).map((trial) => ({ item, trial })),
  );
  return [...groupBy(failed, ({ item, trial }) => [...new Set(namesOf(item, trial))])]
    .map(([name, own]) => {
      const ids = own.map(({ item }) => item.id);
      return { name, trials: ids.length, cases: new Set(ids).size, example: ids[0] ?? "" };
    })
    .sort((a, b) => b.trials - a.trials || (a.name < b.name ? -1 : 1));
}

function readingsOf(cases: readonly CaseEvidence[]): Pick<Insights, "confusion" | "sets"> {
  const tables = new Map<string, Insights["confusion"][number]>();
  const all = cases.flatMap(({ candidate }) => candidate.flatMap(({ readings = [] }) => readings));
  const sets = groupBy(
    all.filter((reading) => reading.kind === "set"),
    ({ name }) => [name],
  );
  for (const reading of all.filter((one) => one.kind === "ordinal")) {
    const { name, levels, expected, given } = reading;
    const key = JSON.stringify([name, levels]);
    const table = tables.get(key) ?? { name, levels, counts: levels.map(() => [0, ...levels.map(() => 0)]) };
    tables.set(key, table);
    const [row = [], column] = [table.counts[expected], given ?? levels.length];
    row[column] = (row[column] ?? 0) + 1;
  }
  return {
    confusion: [...tables.values()],
    sets: [...sets].map(([name, readings]) => {
      const scores = readings.map(({ right, extra, missed }) => setScores(right, extra, missed));
      const average = (key: "precision" | "recall" | "f1"): number =>
        sum(scores.map((one) => one[key])) / scores.length;
      return { name, precision: average("precision"), recall: average("recall"), f1: average("f1") };
    }),
  };
}

function guardsOf(cases: readonly CaseEvidence[]): Insights["guards"] {
  const audits = cases.flatMap(({ id, candidate }) =>
    candidate.flatMap(({ guards = [] }) => guards).map((audit) => ({ id, ...audit })),
  );
  const rate = (hits: number, others: number): z.infer<typeof Rate> =>
    hits + others === 0 ? null : { value: hits / (hits + others), ...clopperPearson(hits, hits + others) };
  return [...groupBy(audits, ({ guard }) => [guard])].map(([name, all]) => {
    const where = (fired: boolean, due: boolean): string[] =>
      all.filter((audit) => audit.fired === fired && audit.due === due).map(({ id }) => id);
    const [caught, quiet] = [where(true, true).length, where(false, false).length];
    const [missed, falseAlarms] = [where(false, true), where(true, false)];
    return {
      name,
      caught,
      missed: missed.length,
      falseAlarms: falseAlarms.length,
      quiet,
      unscored: all.filter(({ due }) => due === null).length,
      catchRate: rate(caught, missed.length),
      falseAlarmRate: rate(falseAlarms.length, quiet),
      missedIn: [...new Set(missed)].slice(0, MOST_NAMED),
      falseAlarmsIn: [...new Set(falseAlarms)].slice(0, MOST_NAMED),
    };
  });
}
