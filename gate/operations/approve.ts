import { Runtime } from "../../agent/runtime.ts";
import { type Action, decideAction } from "../../stages/actions.ts";
import { foldLedger, versionOf } from "../../stages/release.ts";
import { decideSignOff } from "../../stages/sign-off.ts";
import { resolveRef } from "../refs.ts";
import { readRelease, type Workspace } from "../workspace.ts";
import { type Acting, type ChangeResult, changedMeanwhile, changeResult, isOutOfDate } from "./change.ts";
import { rollback } from "./rollback.ts";
import type { RunResult } from "./run.ts";
import { afterRun, replyOf } from "./run.ts";

export interface ActionResult {
  outcome: "approved" | "rejected";
  message: string;
  action: Action;
  /** The run, as far as it then got. */
  run: RunResult;
  next: string;
}

/** `id` is a held action's, or the version whose rollout needs a sign-off. A gateway passes its own `runtime`. */
export async function decide(
  workspace: Workspace,
  id: string,
  approve: boolean,
  options: Acting = {},
  runtime?: Runtime,
): Promise<ActionResult | ChangeResult> {
  const release = await readRelease(workspace);
  const isBundle = [...release.versions.keys()].some((digest) => digest.startsWith(id, "sha256:".length));
  if (isBundle || !/^[0-9a-f]{12}$/.test(id)) return signOff(workspace, id, approve, options);

  const { actor, roles } = workspace;
  const own = runtime ?? new Runtime(workspace);
  try {
    const decided = await decideAction(workspace, own, release, { id, approve, actor, roles, reason: options.reason });
    if (!("trace" in decided)) return await changeResult(workspace, decided);
    const { outcome, action, trace } = decided;
    const run = afterRun(replyOf(versionOf(release, action.digest), trace), trace);
    const closed = `The run is closed. Nothing more will be sent for ${action.tool}.`;
    const [yes, no] =
      action.state === "held"
        ? [`Approved ${action.tool}.`, `Rejected ${action.tool}. It did not run.`]
        : ["The run was taken up again.", closed];
    const message = approve ? yes : no;
    return { outcome, message, action, run, next: approve || action.state === "held" ? run.next : "gate status" };
  } finally {
    if (!runtime) await own.close();
  }
}

async function signOff(
  workspace: Workspace,
  ref: string,
  approve: boolean,
  { reason, generation }: Acting,
): Promise<ChangeResult> {
  const { ledger, actor, roles } = workspace;
  const { version, digest } = await resolveRef(workspace, ref);
  const entries = await ledger.read();
  if (isOutOfDate({ generation }, entries)) return changedMeanwhile(workspace);
  const release = foldLedger(entries);
  // Anyone who could roll it back can turn it down.
  if (!approve && release.rollout?.digest === digest)
    return rollback(workspace, { ref: version, reason: reason ?? "The sign-off was refused." });
  const step = decideSignOff(release, { bundle: digest, actor, reason, roles });
  if (!step.event) return changeResult(workspace, step);
  if (!(await ledger.append(entries, step.event, actor))) return changedMeanwhile(workspace);
  return changeResult(workspace, {
    outcome: "signedOff",
    message: `${actor} signed off this step of ${version}.`,
    next: `gate promote ${version}`,
  });
}
