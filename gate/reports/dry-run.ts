import { dollars, points } from "../../evals/verdict/figures.ts";
import { count, grouped } from "../../registry/wording.ts";
import type { DryRunResult } from "../operations/evaluate.ts";
import { table, wrap } from "./layout.ts";

export function dryRunReport(plan: DryRunResult): string[] {
  const { baseline, candidate, arms, costUsd, judgeCalls, topUpTrials, margin, smallestDrop } = plan;
  const cost = (amount: number | null): string => (amount === null ? "unknown" : `about ${dollars(amount)}`);
  const size = `${count(plan.cases, "case")}, ${count(plan.repeats, "repeat")}`;
  const seen = smallestDrop === null ? "no drop, with so few cases" : `a drop of ${points(smallestDrop)} or more`;
  const rows = [
    ["Calls", grouped(plan.plannedCalls)],
    ["Likely cost", `${cost(costUsd)}${judgeCalls > 0 ? ", without the judges" : ""}`],
    ...arms.map((arm) => [
      `  ${arm.version}`,
      `${count(arm.trials, "trial")} to run, ${arm.stored} stored: ${cost(arm.costUsd)} (${arm.basis})`,
    ]),
    ...(judgeCalls > 0 ? [["Judge calls", `up to ${judgeCalls}, less those already decided`]] : []),
    ...(topUpTrials > 0 ? [["If inconclusive", `${count(topUpTrials, "more trial")}`]] : []),
    ...(margin === null
      ? []
      : [
          ["Can see", seen],
          ["Margin", points(margin)],
        ]),
  ];
  return [
    `Dry run of ${candidate}${baseline ? ` against ${baseline}` : ", alone"}: ${size}. Nothing was called.`,
    "",
    ...table(rows, 2),
    ...plan.notes.flatMap((note, index) => [...(index === 0 ? [""] : []), ...wrap("Note: ", note)]),
  ];
}
