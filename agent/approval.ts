import { canonicalJson, digestOf } from "../registry/digest.ts";
import type { Run } from "./run.ts";
import { type ApprovalStep, stepsOf } from "./trace.ts";

/** What needs an approval: a call, or without `call` the output. */
export type Proposal = Pick<ApprovalStep, "call" | "tool" | "args">;
export type Requirement = Pick<ApprovalStep, "guard" | "role" | "expiresSeconds">;

/**
 * The decision on exactly this action. It comes from the setting or from an earlier, suspended part of the run, and
 * never from anything that a model, a tool or a user wrote. If the action has changed, that decision is not found.
 */
export function approvalFor(
  { digest, trace, setting }: Run,
  proposal: Proposal,
  requirement: Requirement,
): ApprovalStep {
  const { call, tool, args } = proposal;
  const action = digestOf(canonicalJson([digest, trace.id, call, tool, args, requirement.guard, requirement.role]));
  const earlier = stepsOf(trace, "approval").find((step) => step.action === action);
  if (earlier) return earlier;
  const step: ApprovalStep = { kind: "approval", ...requirement, call, tool, args, action, decision: "undecided" };
  step.decision = setting.decide?.(step) ?? "undecided";
  trace.steps.push(step);
  return step;
}
