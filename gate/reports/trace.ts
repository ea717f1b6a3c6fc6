import type { Step, Trace } from "../../agent/trace.ts";
import { dollars, milliseconds } from "../../evals/verdict/figures.ts";
import { abbreviate } from "../../registry/wording.ts";
import { block, oneLine, wrap } from "./layout.ts";
import { tokens } from "./phrases.ts";

const SHOWN_CHARS = 400;

export function traceReport(trace: Trace): string[] {
  const { output, outcome, fault, latencyMs, usage, costUsd, inputHash } = trace;
  const totals = facts(
    outcome,
    milliseconds(latencyMs),
    tokens(usage),
    costUsd ? dollars(costUsd) : "",
    `input ${inputHash.slice(0, 12)}`,
  );
  return [
    ...trace.steps.flatMap(stepLines),
    ...(fault ? wrap(label("fault"), `${fault.label}: ${fault.message}`) : []),
    `${label("output")}${output === null ? "none " : ""}${totals}`,
    ...(output ? block(output, label("")) : []),
  ];
}

function label(kind: string): string {
  return `  ${kind.padEnd(10)}`;
}

function facts(...parts: (string | false | undefined)[]): string {
  return `(${parts.filter(Boolean).join(", ")})`;
}

function data(name: string, value: unknown): string[] {
  return value === undefined ? [] : [`${label("")}${name} ${oneLine(JSON.stringify(value), SHOWN_CHARS)}`];
}

export function callText({ tool, args }: { tool?: string | undefined; args?: unknown }, length = SHOWN_CHARS): string {
  return `${oneLine(tool ?? "", 80)}(${oneLine(JSON.stringify(args ?? {}), length)})`;
}

function stepLines(step: Step): string[] {
  const lead = label(step.kind);
  switch (step.kind) {
    case "context": {
      const document =
        step.document && `the document ${step.document}${step.digest ? ` ${abbreviate(step.digest)}` : ""}`;
      const source = document ?? (step.tool ? `${callText(step)} via ${step.via}` : "the agent");
      return [`${lead}${step.name}, from ${source}`, ...data("content", step.content)];
    }
    case "model": {
      const asked = step.calls ? `asks for ${step.calls.map(({ tool }) => oneLine(tool, 80)).join(", ")}` : "answers";
      const prompt = step.promptHash && `prompt ${step.promptHash.slice(0, 12)}`;
      const head = `${lead}${asked} ${facts(milliseconds(step.latencyMs), tokens(step.usage), prompt)}`;
      return [head, ...data("reasoning", step.reasoning), ...data("said", step.text || undefined)];
    }
    case "tool": {
      const how = facts(
        step.effect,
        step.via && `via ${step.via}`,
        step.defect,
        step.idempotencyKey && `key ${step.idempotencyKey}`,
      );
      const status = step.status === "unknown" ? "outcome unknown" : step.status;
      const result = data(step.effect === "write" && step.status === "done" ? "receipt" : "result", step.result);
      return [`${lead}${callText(step)}`, `${label("")}${status} ${how}`, ...result, ...data("error", step.error)];
    }
    case "guard":
      return wrap(
        lead,
        `${step.guard}: ${step.action} ${step.tool ?? "the output"}${step.why ? `, since ${step.why}` : ""}`,
      );
    case "approval":
      return wrap(
        lead,
        `${step.tool} needs ${step.role}: ${step.decision}${step.by ? ` by ${step.by}` : ""}${step.reason ? ` (${step.reason})` : ""}`,
      );
  }
}
