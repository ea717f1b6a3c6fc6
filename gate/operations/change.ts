import type { Entry } from "../../registry/ledger.ts";
import type { Version } from "../../registry/versions.ts";
import type { Acknowledgement } from "../../stages/lease.ts";
import type { Refusal } from "../../stages/refusal.ts";
import { type Release, versionOf } from "../../stages/release.ts";
import { readRelease, type Workspace } from "../workspace.ts";

export interface RolloutState extends Version {
  stage: "shadow" | "canary";
  /** The share of keys whose replies come from it. */
  percent: number;
}

/** What came of `adopt`, `promote`, `rollback` or a sign-off. A refusal is a result, not an error. */
export interface ChangeResult {
  outcome: "activated" | "advanced" | "signedOff" | "rolledBack" | "unchanged" | "refused" | "waiting";
  /** Why it was refused, or what it waits for. */
  code?: string;
  message: string;
  keysNeeded?: number | undefined;
  /** After a rollback, the gateways that were running. */
  gateways?: Acknowledgement[];
  generation: number;
  active: Version | null;
  rollout: RolloutState | null;
  next: string;
}

/** Who acts, and on what they saw. */
export interface Acting {
  reason?: string | undefined;
  /** If given, nothing changes unless the ledger still has this length. */
  generation?: number | undefined;
}

export function isOutOfDate({ generation }: Acting, entries: readonly Entry[]): boolean {
  return generation !== undefined && generation !== entries.length;
}

export function rolloutState(release: Release): RolloutState | null {
  const step = release.rollout?.steps[release.rollout.step];
  if (!release.rollout || !step) return null;
  return {
    ...versionOf(release, release.rollout.digest),
    stage: step.stage,
    percent: step.stage === "canary" ? step.percent : 0,
  };
}

export async function changeResult(
  workspace: Workspace,
  said: Omit<ChangeResult, "generation" | "active" | "rollout"> | Refusal,
): Promise<ChangeResult> {
  const release = await readRelease(workspace);
  const active = release.active ? versionOf(release, release.active.digest) : null;
  const { next, ...rest } = said;
  return { ...rest, generation: release.generation, active, rollout: rolloutState(release), next };
}

export function changedMeanwhile(workspace: Workspace): Promise<ChangeResult> {
  return changeResult(workspace, {
    outcome: "refused",
    code: "conflict",
    message: `${workspace.agent} changed meanwhile.`,
    next: "gate status",
  });
}
