import { jsonObject } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { appendRetrying } from "../../registry/ledger.ts";
import { decideAdoption, decidePromotion } from "../../stages/promotion.ts";
import { foldLedger, refuse } from "../../stages/release.ts";
import { resolveRef } from "../refs.ts";
import type { Workspace } from "../workspace.ts";
import { type ChangeResult, changeResult } from "./change.ts";

export interface PromoteOptions {
  reason?: string | undefined;
  /** Activates without evidence, in an emergency. It needs a reason, and never lifts a `never` label. */
  override?: boolean | undefined;
}

export async function promote(workspace: Workspace, ref: string, options: PromoteOptions = {}): Promise<ChangeResult> {
  const { project, ledger, now } = workspace;
  const [reason, override] = [options.reason?.trim() || undefined, options.override ?? false];
  if (override && !reason) throw badInput("usage", "An override needs a reason: add --reason.");
  const { version, digest } = await resolveRef(workspace, ref);
  // Read before the slow part, so that a rollback at any time during this command beats it.
  const entries = await ledger.read();
  const suite = await (await import("./suite.ts")).withSuite(workspace, ({ digest }) => digest);
  const step = decidePromotion(foldLedger(entries), {
    bundle: digest,
    suite,
    policy: jsonObject(project.policy).digest,
    hasNeverLabels: Boolean(project.policy.never?.length),
    stages: project.stages,
    reason,
    override,
    now: now(),
  });
  if (step.outcome === "unchanged") return alreadyActive(workspace, version);
  if (!step.event) return changeResult(workspace, step);
  if (!(await ledger.append(entries, step.event))) {
    return changeResult(workspace, refuse("conflict", `${project.agent} changed meanwhile.`, "gate status"));
  }
  const message = `${version} is now active${override ? ", by override" : ""}.`;
  return changeResult(workspace, { outcome: "activated", message, next: "gate status" });
}

/** Records the version that is already in production. */
export async function adopt(workspace: Workspace, ref: string): Promise<ChangeResult> {
  const { version, digest } = await resolveRef(workspace, ref);
  const step = await appendRetrying(workspace.ledger, (entries) => decideAdoption(foldLedger(entries), digest));
  if (step.outcome === "unchanged") return alreadyActive(workspace, version);
  if (!step.event) return changeResult(workspace, step);
  const message = `${version} is now active. Candidates are compared with it.`;
  return changeResult(workspace, { outcome: "activated", message, next: "gate evaluate <changed bundle>" });
}

function alreadyActive(workspace: Workspace, version: string): Promise<ChangeResult> {
  return changeResult(workspace, {
    outcome: "unchanged",
    message: `${version} is already active.`,
    next: "gate status",
  });
}
