import type { Step, Trace } from "../../agent/trace.ts";
import { dollars, milliseconds } from "../../evals/verdict/figures.ts";
import type { Usage } from "../../models/model.ts";
import { block } from "./layout.ts";

export function traceReport(trace: Trace): string[] {
  const { output, latencyMs, usage, costUsd } = trace;
  const totals = [milliseconds(latencyMs), tokens(usage), costUsd ? dollars(costUsd) : ""].filter(Boolean).join(", ");
  return [
    ...trace.steps.flatMap(stepLines),
    ...(output === null ? [`  no output (${totals})`] : [`  output (${totals})`, ...block(output, "    ")]),
  ];
}

function tokens(usage: Usage | undefined): string {
  return usage ? `${usage.inputTokens} tokens in, ${usage.outputTokens} out` : "";
}

function stepLines(step: Step): string[] {
  return step.reasoning ? ["  reasoning", ...block(step.reasoning, "    ")] : [];
}
