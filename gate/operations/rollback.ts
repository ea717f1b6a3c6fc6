import { count, listSome } from "../../registry/wording.ts";
import { type Acknowledgement, awaitGateways, LEASE_MS } from "../../stages/lease.ts";
import { foldLedger, versionOf } from "../../stages/release.ts";
import { rollBack } from "../../stages/rollback.ts";
import { announce } from "../../stages/site.ts";
import { resolveRef } from "../refs.ts";
import { readRelease, type Workspace } from "../workspace.ts";
import { type Acting, type ChangeResult, changedMeanwhile, changeResult, isOutOfDate } from "./change.ts";

export interface RollbackOptions extends Acting {
  /** The bundle to take down. If it is not live, nothing changes. */
  ref?: string | undefined;
  /** A bundle that was once active. The default is the one before. */
  to?: string | undefined;
}

/** Resolves once the rollback has taken effect on every gateway. */
export async function rollback(workspace: Workspace, options: RollbackOptions = {}): Promise<ChangeResult> {
  const digestOf = async (ref: string | undefined): Promise<string | undefined> =>
    ref === undefined ? undefined : (await resolveRef(workspace, ref)).digest;
  const request = {
    bundle: await digestOf(options.ref),
    to: await digestOf(options.to),
    reason: options.reason,
    actor: workspace.actor,
  };
  const entries = await workspace.ledger.read();
  if (isOutOfDate(options, entries)) return changedMeanwhile(workspace);
  const step = await rollBack(workspace, request, entries);
  if (!step.event) return changeResult(workspace, step);

  const { bundle, to } = step.event;
  const release = await readRelease(workspace);
  const generation = release.takenDown.get(bundle) ?? release.generation;
  const [gateways] = await Promise.all([awaitGateways(workspace, generation), announce(workspace, step.event)]);
  const name = (digest: string): string => versionOf(release, digest).version;
  const displaced = [...release.takenDown].filter(([digest, at]) => at === generation && digest !== bundle);
  const wasActive = foldLedger(entries).active?.digest === bundle;
  const sentences = [
    `${name(bundle)} is rolled back.`,
    ...displaced.map(([digest]) => `So is ${name(digest)}, which was promoted on top of it.`),
    wasActive ? `${name(to)} is active again.` : `${name(to)} serves every request.`,
    ...effectOn(gateways, wasActive),
  ];
  return changeResult(workspace, {
    outcome: "rolledBack",
    message: sentences.join(" "),
    gateways,
    next: "gate status",
  });
}

function effectOn(gateways: readonly Acknowledgement[], wasActive: boolean): string[] {
  if (gateways.length === 0) return [];
  const silent = gateways.filter(({ acknowledged }) => !acknowledged).map(({ name }) => name);
  const fate = wasActive
    ? "If it is running and cannot reach the store, it still serves the old bundle."
    : "It serves no candidate without one.";
  return [
    ...(silent.length < gateways.length ? [`${count(gateways.length - silent.length, "gateway")} acknowledged.`] : []),
    ...(silent.length > 0 ? [`${listSome(silent)} did not answer, and its lease has run out. ${fate}`] : []),
    `Apps that resolve for themselves follow within ${LEASE_MS / 1000} s.`,
  ];
}
