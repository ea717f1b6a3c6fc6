import { versionOf } from "../../stages/release.ts";
import { rollBack } from "../../stages/rollback.ts";
import { resolveRef } from "../refs.ts";
import { readRelease, type Workspace } from "../workspace.ts";
import { type ChangeResult, changeResult } from "./change.ts";

export interface RollbackOptions {
  /** The bundle to take down. If it is not live, nothing changes. */
  ref?: string | undefined;
  /** A bundle that was once active. The default is the one before. */
  to?: string | undefined;
  reason?: string | undefined;
}

export async function rollback(workspace: Workspace, options: RollbackOptions = {}): Promise<ChangeResult> {
  const digestOf = async (ref: string | undefined): Promise<string | undefined> =>
    ref === undefined ? undefined : (await resolveRef(workspace, ref)).digest;
  const request = { bundle: await digestOf(options.ref), to: await digestOf(options.to), reason: options.reason };
  const step = await rollBack(workspace.ledger, request);
  if (!step.event) return changeResult(workspace, step);
  const release = await readRelease(workspace);
  const [from, to] = [step.event.bundle, step.event.to].map((digest) => versionOf(release, digest).version);
  const generation = release.rolledBack.get(step.event.bundle);
  const displaced = [...release.rolledBack].filter(([digest, at]) => at === generation && digest !== step.event.bundle);
  const also = displaced.map(
    ([digest]) => ` So is ${versionOf(release, digest).version}, which was promoted meanwhile.`,
  );
  const message = `${from} is rolled back.${also.join("")} ${to} is active again.`;
  return changeResult(workspace, { outcome: "rolledBack", message, next: "gate status" });
}
