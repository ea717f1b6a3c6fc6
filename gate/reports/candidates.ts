import { percent, signed } from "../../evals/verdict/figures.ts";
import type { SliceSummary } from "../../evals/verdict/verdict.ts";
import { count } from "../../registry/wording.ts";
import type { EvaluateManyResult, EvaluateResult } from "../operations/evaluate.ts";
import { oneLine, table, wrap } from "./layout.ts";
import { cost, latency } from "./phrases.ts";

const MOST_SLICES = 12;
const MOST_REASONS = 3;

/** Several candidates in one table, a column each, after their baseline if they share one. */
export function candidatesReport({ verdict, results, calls }: EvaluateManyResult): string[] {
  const [first] = results;
  const baseline = results.every((result) => result.baseline?.digest === first?.baseline?.digest)
    ? first?.baseline
    : null;
  const row = (name: string, before: string, cell: (result: EvaluateResult) => string): string[] => [
    name,
    ...(baseline ? [before] : []),
    ...results.map(cell),
  ];
  const armRow = (name: string, cell: (arm: EvaluateResult["candidate"]) => string): string[] =>
    row(name, baseline ? cell(baseline) : "", ({ candidate }) => cell(candidate));
  const slices = (
    prefix: string,
    of: (result: EvaluateResult) => SliceSummary[],
    absent: number | null,
  ): string[][] => {
    const names = [...new Set(results.flatMap(of).map(({ name }) => name))];
    const rows = names.slice(0, MOST_SLICES).map((name) => {
      const find = (result: EvaluateResult): SliceSummary | undefined =>
        of(result).find((slice) => slice.name === name);
      const before = results.map(find).find(Boolean)?.baseline;
      return row(prefix + oneLine(name, 36), percent(before), (result) => {
        // A label that could not be scored, or a bundle with no scored trial, has no rate: that is not a rate of 0.
        const slice = find(result);
        return percent(slice ? slice.candidate : result.candidate.score === null ? null : absent);
      });
    });
    return names.length > MOST_SLICES ? [...rows, [`${prefix}… ${names.length - MOST_SLICES} more`]] : rows;
  };
  const changes = [
    row("Change", "", ({ delta }) => signed(delta?.mean)),
    row("Interval", "", ({ delta, mode }) =>
      mode === "exact" ? "exact" : delta ? `${signed(delta.low)} to ${signed(delta.high)}` : "n/a",
    ),
  ];
  const passed = results.filter((result) => result.verdict === "pass").length;
  return [
    `${verdict.toUpperCase()}  ${passed} of ${count(results.length, "candidate")} passed: ${count(first?.cases ?? 0, "case")}, ${count(calls, "call")}`,
    "",
    ...table([
      armRow("", ({ version }) => version),
      row("Verdict", "baseline", (result) => result.verdict),
      armRow("Score", ({ score }) => percent(score)),
      ...(results.some((result) => result.baseline) ? changes : []),
      ...slices("  ", ({ classes }) => classes, null),
      ...slices("Metric ", ({ metrics }) => metrics, null),
      ...slices("Label ", ({ labels }) => labels, 0),
      armRow("Cost a trial", ({ costUsd }) => cost(costUsd)),
      armRow("Latency p95", ({ p95Ms }) => latency(p95Ms)),
    ]),
    ...results.flatMap(({ candidate, verdict: own, reasons }) => [
      "",
      `${candidate.version} (${candidate.source}): ${own}`,
      ...firstReasons(reasons, candidate.version),
    ]),
    "",
    ...[...new Set(results.flatMap(({ notes }) => notes))].flatMap((note) => wrap("Note: ", note)),
  ];
}

export function firstReasons(reasons: EvaluateResult["reasons"], version: string): string[] {
  const lines = reasons.slice(0, MOST_REASONS).flatMap(({ message }) => wrap("  - ", message));
  const more = reasons.length - MOST_REASONS;
  return more > 0 ? [...lines, `  - … and ${more} more: gate show ${version}`] : lines;
}
