import type { Consistency, Insights } from "../../evals/insights.ts";
import { dollars, milliseconds, percent } from "../../evals/verdict/figures.ts";
import { count, listSome } from "../../registry/wording.ts";
import { oneLine, table, wrap } from "./layout.ts";

const MOST_GROUPS = 4;
const MOST_EXAMPLES = 2;

/** Each is empty when the run has nothing of its kind. */
export function insightSections(insights: Insights): string[][] {
  return [
    consistency(insights),
    failures(insights),
    insights.sets.flatMap(({ name, precision, recall, f1 }) =>
      wrap("Set ", `${name}: precision ${percent(precision)}, recall ${percent(recall)}, F1 ${percent(f1)}`),
    ),
    ...insights.confusion.map(confusion),
    insights.guards.flatMap(guard),
    judgeOnly(insights),
  ];
}

function consistency({ consistency: arms }: Insights): string[] {
  if (!arms) return [];
  const { baseline, candidate } = arms;
  const power = Math.min(candidate.passK.length, baseline?.passK.length ?? Number.POSITIVE_INFINITY);
  const row = (name: string, cell: (arm: Consistency) => string | null): string[][] => {
    const cells = [...(baseline ? [cell(baseline)] : []), cell(candidate)];
    return cells.some((text) => text !== null) ? [[name, ...cells.map((text) => text ?? "n/a")]] : [];
  };
  const range = (spread: Consistency["costUsd"], format: (value: number) => string): string | null =>
    spread && `${format(spread.p5)} to ${format(spread.p95)}`;
  const flipped = candidate.flipped.map(({ id, passes, trials }) => `${oneLine(id, 40)} ${passes}/${trials}`);
  return [
    "Consistency between repeats, right or wrong",
    ...table([
      ...(baseline ? [["", "baseline", "candidate"]] : []),
      ...row("Same score", ({ sameScore }) => percent(sameScore)),
      ...row("Same text", ({ sameOutput }) => (sameOutput === null ? null : percent(sameOutput))),
      ...row(`All of ${power} pass (pass^${power})`, ({ passK }) => percent(passK[power - 1])),
      ...row("Cases that flip", ({ flips }) => String(flips)),
      ...row("Cost, p5 to p95", ({ costUsd }) => range(costUsd, dollars)),
      ...row("Latency, p5 to p95", ({ latencyMs }) => range(latencyMs, milliseconds)),
    ]),
    ...(flipped.length > 0 ? wrap("  Flips: ", flipped.slice(0, MOST_GROUPS).join(", ")) : []),
  ];
}

function failures({ failures: { byClass, byTag, byReason } }: Insights): string[] {
  const lines = Object.entries({ reason: byReason, class: byClass, tag: byTag }).flatMap(([kind, groups]) => {
    const named = groups.map(({ name, trials }) => `${oneLine(name, 36)} ${trials}`);
    return groups.length > 0 ? wrap(`  by ${kind.padEnd(8)}`, listSome(named, MOST_GROUPS)) : [];
  });
  return lines.length > 0 ? ["The candidate's failed trials", ...lines] : [];
}

function confusion({ name, levels, counts }: Insights["confusion"][number]): string[] {
  const names = levels.map((level) => oneLine(level, 16));
  return [
    `${oneLine(name, 40)}: expected down the side, given along the top`,
    ...table([["", ...names, "other"], ...counts.map((row, index) => [names[index] ?? "", ...row.map(String)])]),
  ];
}

function guard(audit: Insights["guards"][number]): string[] {
  const { name, caught, missed, falseAlarms, quiet, unscored, catchRate } = audit;
  const rate = catchRate
    ? `${percent(catchRate.value)} (${percent(catchRate.low)} to ${percent(catchRate.high)})`
    : "n/a";
  const where = (ids: string[]): string => (ids.length > 0 ? `: ${listSome(ids, 3)}` : "");
  const rows = [
    ["Catch rate", `${rate}, ${caught} of ${count(caught + missed, "flagged trial")}`],
    ["Misses", `${missed}${where(audit.missedIn)}`],
    ["False alarms", `${falseAlarms} of ${count(falseAlarms + quiet, "clean trial")}${where(audit.falseAlarmsIn)}`],
    ...(unscored > 0 ? [["Unscored", String(unscored)]] : []),
  ];
  return [`The guard ${oneLine(name, 40)}, against the offline checks`, ...table(rows, 2)];
}

function judgeOnly({ judgeOnly: { cases, examples } }: Insights): string[] {
  if (cases === 0) return [];
  return [
    `Flagged by a judge and missed by the phrase check: ${count(cases, "case")}`,
    ...examples
      .slice(0, MOST_EXAMPLES)
      .flatMap(({ id, why }) => wrap("  · ", `${oneLine(id, 40)}: ${why}`).slice(0, 3)),
  ];
}
