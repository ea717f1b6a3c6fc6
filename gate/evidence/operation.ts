import { points } from "../../evals/verdict/figures.ts";
import type { Bundle } from "../../registry/bundle.ts";
import type { Gauge, RolloutStep } from "../../registry/rollout-plan.ts";
import { deadlineMsOf } from "../../stages/config.ts";
import { duration } from "../../stages/next-step.ts";
import { describeStep, marginOf } from "../../stages/phase.ts";
import { ERRORS_IN_A_ROW, FAILURES } from "../../stages/tally.ts";

/** How a bundle is kept in bounds once it is live. */
export interface Operation {
  /** The steps that it has yet to pass. */
  stagesAhead: string[];
  approvalBoundaries: string[];
  monitored: string[];
  rollbackTriggers: string[];
}

export interface OperationFacts {
  bundle: Bundle;
  gauge: Gauge | undefined;
  /** Its rollout's steps, and how many of them are behind it. */
  steps: readonly RolloutStep[];
  stepsDone: number;
  /** Whether there is an earlier bundle to compare with and to go back to. */
  hasPredecessor: boolean;
  /** Redacts a name. */
  name(text: string): string;
}

export function describeOperation(facts: OperationFacts): Operation {
  const { gauge, steps, stepsDone, hasPredecessor, name } = facts;
  const stagesAhead = steps.slice(stepsDone).map(describeStep);
  const approvalBoundaries = boundariesOf(facts);
  if (!gauge || !hasPredecessor) {
    const monitored = ["Nothing is compared on live traffic: no bundle was active before this one."];
    return {
      stagesAhead,
      approvalBoundaries,
      monitored,
      rollbackTriggers: ["None: there is no bundle to go back to."],
    };
  }
  const watch = `For ${duration(gauge.watchSeconds * 1000)} after activation, it is held to its predecessor's rates.`;
  const stepRule = (step: RolloutStep): string =>
    `In ${describeStep(step)}: not shown to be within ${points(marginOf(step))} of the active bundle after ${duration(deadlineMsOf(step))}.`;
  return {
    stagesAhead,
    approvalBoundaries,
    monitored: [
      `On requests that pass through gate, the rates of: ${gauge.metrics.map((metric) => FAILURES[metric]).join(", ")}.`,
      ...(gauge.metrics.includes("check")
        ? []
        : ["No check can score a live request, so quality is seen only through feedback."]),
      `${watch} After that, nothing rolls it back but a person.`,
    ],
    rollbackTriggers: [
      ...gauge.never.map(
        (label) => `One live request with the label ${name(label)}, where its check can score live traffic.`,
      ),
      "A monitored rate that is shown to be worse than the baseline's.",
      `${ERRORS_IN_A_ROW} errors in a row, unless the baseline is failing too.`,
      ...steps.map(stepRule),
      "gate rollback, at any time.",
    ],
  };
}

function boundariesOf({ bundle, steps, name }: OperationFacts): string[] {
  const { guards = [], tools = [], run, effects } = bundle;
  const verbs = { approve: "holds for approval", block: "blocks", warn: "only warns of" };
  const guarded = guards.map((guard) => {
    const subject = guard.tools ? `calls to ${guard.tools.map(name).join(", ")}` : "the reply";
    const when = guard.if || guard.module || guard.classifier ? ", when its condition holds" : "";
    return `The guard ${name(guard.name)} ${verbs[guard.action]} ${subject}${when}${guard.role ? ` (role: ${name(guard.role)})` : ""}.`;
  });
  const isHeld = (tool: string): boolean =>
    guards.some((guard) => guard.action === "approve" && guard.tools?.includes(tool));
  const free = tools.filter((tool) => tool.effect === "write" && !isHeld(tool.name));
  const lines = [
    ...guarded,
    ...free.map((tool) => `The tool ${name(tool.name)} writes with no approval.`),
    ...(run
      ? [
          `It is an outside agent that declares "effects: ${effects}". gate cannot stop its writes; it asks for its own approvals.`,
        ]
      : []),
    ...steps.flatMap((step) => [
      ...(step.signOff
        ? [
            `Leaving ${describeStep(step)} needs a sign-off${step.signOff === true ? "" : ` (role: ${name(step.signOff)})`}.`,
          ]
        : []),
      ...(step.stage === "canary" && step.holdWrites
        ? [`In ${describeStep(step)}, every write is held (role: ${name(step.holdWrites)}).`]
        : []),
    ]),
  ];
  return lines.length > 0 ? lines : ["None: it has no tool that writes, no guard, and no stage with a sign-off."];
}
