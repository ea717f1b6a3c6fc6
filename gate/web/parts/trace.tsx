import type { ComponentChildren, VNode } from "preact";
import type { Step, Trace } from "../../../agent/trace.ts";
import { dollars, milliseconds } from "../../../evals/verdict/figures.ts";
import { visible } from "../../../registry/wording.ts";
import { tokens } from "../../reports/phrases.ts";
import { Badge } from "./badge.tsx";
import { Notice } from "./states.tsx";
import { Verbatim } from "./text.tsx";

interface Line {
  title: string;
  status?: string;
  facts: (string | false | undefined)[];
  /** What opens under it. */
  parts: Record<string, unknown>;
}

export function TraceSteps({ trace }: { trace: Trace }): VNode {
  const { steps, output, outcome, fault, latencyMs, usage, costUsd, opaque } = trace;
  const totals = [milliseconds(latencyMs), tokens(usage), costUsd !== undefined && dollars(costUsd)];
  return (
    <div class="stack tight">
      {opaque && <p class="muted">This agent reported no steps, so nothing is known of its tool calls.</p>}
      <ol class="steps">
        {steps.map((step, index) => (
          <StepRow key={index} kind={step.kind} {...lineOf(step)} />
        ))}
        <StepRow kind="end" title={outcome ?? "unfinished"} facts={totals} parts={{ Output: output ?? undefined }} />
      </ol>
      {fault && (
        <Notice tone="bad" title={`${fault.label}:`}>
          {visible(fault.message)}
        </Notice>
      )}
    </div>
  );
}

function StepRow({ kind, title, status, facts, parts }: Line & { kind: string }): VNode {
  const given = Object.entries(parts).filter(([, value]) => value !== undefined && value !== "");
  const head: ComponentChildren = (
    <>
      <span class="kind">{kind}</span>
      <span class="what">
        {visible(title)} {status && <Badge>{status}</Badge>}
      </span>
      <span class="muted small">{facts.filter(Boolean).join(" · ")}</span>
    </>
  );
  return (
    <li class={`step-${kind}`}>
      {given.length === 0 ? (
        <div class="step">{head}</div>
      ) : (
        <details>
          <summary class="step">{head}</summary>
          {given.map(([name, value]) => (
            <div key={name} class="part">
              <span class="muted small">{name}</span>
              <Verbatim value={value} />
            </div>
          ))}
        </details>
      )}
    </li>
  );
}

function lineOf(step: Step): Line {
  switch (step.kind) {
    case "context":
      return {
        title: step.document ?? step.name,
        facts: [step.tool, milliseconds(step.latencyMs)],
        parts: { Arguments: step.args, Content: step.content },
      };
    case "model":
      return {
        title: step.calls ? `asks for ${step.calls.map(({ tool }) => tool).join(", ")}` : "answers",
        facts: [tokens(step.usage), milliseconds(step.latencyMs)],
        parts: { Reasoning: step.reasoning, Said: step.text, Calls: step.calls },
      };
    case "tool":
      return {
        title: step.tool,
        status: step.status,
        facts: [step.effect, step.via, step.defect, milliseconds(step.latencyMs)],
        parts: { Arguments: step.args, Result: step.result, Error: step.error, "Idempotency key": step.idempotencyKey },
      };
    case "guard":
      return { title: step.guard, status: step.action, facts: [step.tool ?? "the output"], parts: { Why: step.why } };
    case "approval":
      return {
        title: `${step.tool} needs ${step.role}`,
        status: step.decision,
        facts: [step.by && `by ${step.by}`],
        parts: { Arguments: step.args, Reason: step.reason },
      };
  }
}
