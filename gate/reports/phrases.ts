// What the terminal and the dashboard both say. A browser loads this, so it imports nothing of Node's.
import { dollars, milliseconds } from "../../evals/verdict/figures.ts";
import type { Verdict } from "../../evals/verdict/verdict.ts";
import type { Usage } from "../../models/model.ts";
import { count } from "../../registry/wording.ts";
import type { Uncounted } from "../../stages/observation.ts";

const UNCOUNTED: [Uncounted, string][] = [
  ["keyless", "without a key"],
  ["filtered", "outside the filter"],
  ["shed", "shed"],
  ["held", "held for approval"],
];

export function notEvidence(uncounted: Record<Uncounted, number>): string | undefined {
  const parts = UNCOUNTED.filter(([why]) => uncounted[why] > 0).map(([why, words]) => `${uncounted[why]} ${words}`);
  return parts.length > 0 ? `Not evidence: ${parts.join(", ")}.` : undefined;
}

export function tokens(usage: Usage | undefined): string | undefined {
  return usage && `${usage.inputTokens} tokens in, ${usage.outputTokens} out`;
}

export function resultOf({ score }: { score: number | null }): string {
  return score === null ? "no score" : score === 1 ? "pass" : "fail";
}

export function casesRun({ cases, partial }: Pick<Verdict, "cases" | "partial">): string {
  return partial && cases < partial.of ? `${cases} of ${count(partial.of, "case")}` : count(cases, "case");
}

export function cost(usd: number | null): string {
  return usd === null ? "unknown" : dollars(usd);
}

export function latency(ms: number | null): string {
  return ms === null ? "n/a" : milliseconds(ms);
}
