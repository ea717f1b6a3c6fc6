import type { Trace } from "../../agent/trace.ts";
import { findDetail, readDetails, readDetailsJson } from "../../evals/details.ts";
import type { VerdictRecord } from "../../evals/record.ts";
import type { DatedVerdict, ShownTrial } from "../../evals/stored-verdict.ts";
import { trialsOf } from "../../evals/stored-verdict.ts";
import type { Bundle } from "../../registry/bundle.ts";
import { badInput } from "../../registry/errors.ts";
import { abbreviate, quote, suggest } from "../../registry/wording.ts";
import { actionOf, findRun } from "../../stages/actions.ts";
import type { RunRecord } from "../../stages/journal.ts";
import { findVerdict, requireVerdict } from "../verdict-refs.ts";
import { readRelease, type Workspace } from "../workspace.ts";
import { type BundleStatus, bundleStates, nextFor } from "./status.ts";

export type ShownVerdict = VerdictRecord & { id: string };

export type ShowResult = { next: string } & (
  | ({ kind: "bundle"; bundle: Bundle; lastVerdict: ShownVerdict | null } & Omit<BundleStatus, "verdict">)
  | ({ kind: "verdict" } & ShownVerdict)
  | { kind: "run"; state: RunRecord["state"]; version: string; startedAt: string; trace: Trace }
  | { kind: "case"; id: string; class: string | undefined; verdict: string; trials: ShownTrial[] }
);

export interface ShowOptions {
  /** Shows this case's trials, from the verdict or from the bundle's newest one. */
  case?: string | undefined;
}

/** `ref` names a bundle, a verdict by its digest, or a live run by its own id or its action's. */
export async function show(workspace: Workspace, ref: string, options: ShowOptions = {}): Promise<ShowResult> {
  const run = await findRun(workspace, ref);
  if (run) {
    const { state, version, startedAt, trace } = run;
    const { id } = actionOf(run, workspace.now().getTime());
    const next =
      state === "held" ? `gate approve ${id}` : state === "unknown" ? `gate reject ${id} --reason "…"` : "gate status";
    return { kind: "run", state, version, startedAt, trace, next };
  }
  if (options.case !== undefined) return showCase(workspace, await requireVerdict(workspace, ref), options.case);
  const { registered, verdict: found } = await findVerdict(workspace, ref);
  const verdict = found && { id: found.id, ...found.record };
  const next = verdict && `gate show ${abbreviate(verdict.id)} --case <id>`;
  if (verdict && next && !registered) return { kind: "verdict", ...verdict, next };
  const states = bundleStates(await readRelease(workspace), workspace.now());
  const status = states.find(({ digest }) => digest === registered?.digest);
  if (!status || !registered) throw new Error(`${ref} is neither a bundle nor a verdict`);
  const after = verdict?.broken.length && status.state !== "passed" ? next : undefined;
  return {
    kind: "bundle",
    ...registered,
    state: status.state,
    lastVerdict: verdict ?? null,
    next: after ?? nextFor(status),
  };
}

async function showCase({ store }: Workspace, verdict: DatedVerdict, id: string): Promise<ShowResult> {
  const { baseline, candidate, details } = verdict.record;
  const item = await findDetail(await readDetailsJson(store, details), id);
  if (!item) {
    const known = (await readDetails(store, details)).map((other) => other.id);
    throw badInput("unknown_case", `The verdict has no case ${quote(id)}. ${suggest(id, known)}`);
  }
  const next = baseline ? `gate diff ${baseline.version} ${candidate.version}` : "gate status";
  return {
    kind: "case",
    id,
    class: item.class,
    verdict: verdict.id,
    trials: await trialsOf(store, verdict, item),
    next,
  };
}
