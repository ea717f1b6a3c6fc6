import type { Registered } from "../../registry/bundle.ts";
import { jsonObject } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import type { LedgerEvent } from "../../registry/events.ts";
import { appendRetrying, type Entry } from "../../registry/ledger.ts";
import { loadBundle } from "../../registry/versions.ts";
import type { Turn } from "../../stages/controller.ts";
import { Controller } from "../../stages/controller.ts";
import { describeStep, phaseOf } from "../../stages/phase.ts";
import { decideAdoption, decidePromotion, type PromotionStep } from "../../stages/promotion.ts";
import { refuse } from "../../stages/refusal.ts";
import { foldLedger, type Release, versionOf } from "../../stages/release.ts";
import { announce } from "../../stages/site.ts";
import { resolveRef } from "../refs.ts";
import { readRelease, type Workspace } from "../workspace.ts";
import { type Acting, type ChangeResult, changedMeanwhile, changeResult, isOutOfDate } from "./change.ts";

export interface PromoteOptions extends Acting {
  /** Activates without evidence, in an emergency. It needs a reason, and never lifts a `never` label. */
  override?: boolean | undefined;
}

/** A gateway passes its own `controller`, which has read the evidence already. */
export async function promote(
  workspace: Workspace,
  ref: string,
  options: PromoteOptions = {},
  controller = new Controller(workspace),
): Promise<ChangeResult> {
  const { ledger, actor } = workspace;
  const [reason, override] = [options.reason?.trim() || undefined, options.override ?? false];
  if (override && !reason) throw badInput("usage", "An override needs a reason: add --reason.");
  const candidate = await resolveRef(workspace, ref);
  // Read before the slow part, so that a rollback at any time during this command beats it.
  const entries = await ledger.read();
  if (isOutOfDate(options, entries)) return changedMeanwhile(workspace);
  const release = foldLedger(entries);
  const phase = release.rollout?.digest === candidate.digest ? phaseOf(release) : undefined;
  // An override never lifts a `never` label, and the step rolls back for one.
  if (phase && (!override || (await controller.evidenceOf(phase)).harm?.code === "never"))
    return afterStep(workspace, candidate, entries, await controller.tick({ entries, actor, reason }));

  const step = await decideFromVerdict(workspace, release, candidate, reason, override);
  if (step.outcome === "unchanged") return alreadyActive(workspace, candidate.version);
  if (!step.event) return changeResult(workspace, step);
  if (!(await ledger.append(entries, step.event, actor))) return changedMeanwhile(workspace);
  return moved(workspace, candidate, step.event, override ? "by override" : "");
}

async function decideFromVerdict(
  workspace: Workspace,
  release: Release,
  candidate: Registered,
  reason: string | undefined,
  override: boolean,
): Promise<PromotionStep> {
  const { project, store, now } = workspace;
  const { policy, stages, live } = project;
  const [{ withSuite }, { makeGauge }] = [await import("./suite.ts"), await import("../../stages/gauge.ts")];
  const suite = await withSuite(workspace, async ({ digest, objects }) => store.putObjects(objects).then(() => digest));
  const active = release.active && (await loadBundle(store, versionOf(release, release.active.digest)));
  const last = release.verdicts.findLast(
    (found) =>
      found.bundle === candidate.digest &&
      found.baseline === active?.digest &&
      found.suite === suite &&
      found.subset === undefined,
  );
  const bundles = [active?.bundle, candidate.bundle].filter((bundle) => bundle !== undefined);
  return decidePromotion(release, {
    bundle: candidate.digest,
    suite,
    policy: jsonObject(policy).digest,
    hasNeverLabels: Boolean(policy.never?.length),
    stages,
    gauge: await makeGauge(store, { suite, verdict: last?.verdict, bundles, policy, stages, live }),
    reason,
    override,
    now: now(),
  });
}

/** A rollout moves by its live evidence. What it started on is pinned, so the suite on disk is not read. */
async function afterStep(
  workspace: Workspace,
  candidate: Registered,
  entries: readonly Entry[],
  turn: Turn | undefined,
): Promise<ChangeResult> {
  const { version } = candidate;
  if (!turn) return changedMeanwhile(workspace);
  const { step, event } = turn;
  if (step.kind === "advance") return event ? moved(workspace, candidate, event, "") : changedMeanwhile(workspace);
  if (event) await announce(workspace, event);
  if (step.kind === "rollBack")
    return changeResult(workspace, refuse(step.cause, `${version} is rolled back. ${step.reason}`, "gate log"));
  const message = `${version} stays in ${describeStep(phaseOf(foldLedger(entries))?.step)}. ${step.reason}`;
  if (step.kind === "signOff")
    return changeResult(workspace, { outcome: "waiting", code: "sign_off", message, next: `gate approve ${version}` });
  return changeResult(workspace, {
    outcome: "waiting",
    code: step.code,
    message,
    keysNeeded: step.keysNeeded,
    next: "gate status",
  });
}

async function moved(
  workspace: Workspace,
  { version }: Registered,
  event: LedgerEvent,
  how: string,
): Promise<ChangeResult> {
  await announce(workspace, event);
  const evidence = "evidence" in event && event.evidence ? ` ${event.evidence}` : "";
  if (event.type === "activated") {
    return changeResult(workspace, {
      outcome: "activated",
      message: `${version} is now active${how && `, ${how}`}.${evidence}`,
      next: "gate status",
    });
  }
  const message = `${version} is now in ${describeStep(phaseOf(await readRelease(workspace))?.step)}.${evidence}`;
  const next = event.type === "rolloutStarted" ? "gate serve, or gate replay <file>" : "gate status";
  return changeResult(workspace, { outcome: "advanced", message, next });
}

/** Records the version that is already in production. */
export async function adopt(workspace: Workspace, ref: string): Promise<ChangeResult> {
  const { version, digest } = await resolveRef(workspace, ref);
  const step = await appendRetrying(workspace.ledger, (entries) => decideAdoption(foldLedger(entries), digest));
  if (step.outcome === "unchanged") return alreadyActive(workspace, version);
  if (!step.event) return changeResult(workspace, step);
  await announce(workspace, step.event);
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
