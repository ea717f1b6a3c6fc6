import type { Trace } from "../../agent/trace.ts";
import { VerdictRecord } from "../../evals/record.ts";
import type { Bundle, Registered } from "../../registry/bundle.ts";
import { abbreviate } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { readJsonObject } from "../../registry/store/objects.ts";
import { quote, suggest } from "../../registry/wording.ts";
import { actionOf, findRun } from "../../stages/actions.ts";
import type { RunRecord } from "../../stages/journal.ts";
import { matchDigests, resolveRef } from "../refs.ts";
import { readVerdict, type ShownTrial, type StoredVerdict, storedTrials } from "../stored-verdict.ts";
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
  const { registered, verdict } = await findVerdict(workspace, ref);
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

/** The verdict that `ref` is the digest of, or else the bundle that it names with its newest verdict. */
export async function findVerdict(
  workspace: Workspace,
  ref: string,
): Promise<{ registered: Registered | undefined; verdict: ShownVerdict | undefined; generation: number }> {
  const { verdicts } = await readRelease(workspace);
  const [named] = matchDigests(
    ref,
    verdicts.map(({ verdict }) => verdict),
  );
  const registered = named ? undefined : await resolveRef(workspace, ref);
  const event = verdicts.findLast(({ verdict, bundle }) => verdict === named || bundle === registered?.digest);
  const verdict = event && {
    id: event.verdict,
    ...(await readJsonObject(workspace.store, event.verdict, VerdictRecord)),
  };
  return { registered, verdict, generation: event?.generation ?? 0 };
}

/** As `findVerdict`, with every score, for a command that has nothing to do without one. */
export async function requireVerdict(workspace: Workspace, ref: string): Promise<StoredVerdict> {
  const { registered, verdict, generation } = await findVerdict(workspace, ref);
  if (!verdict) {
    const version = registered?.version;
    throw badInput(
      "unknown_ref",
      `${version} has not been evaluated, so it has no trials. Run gate evaluate ${version}.`,
    );
  }
  return readVerdict(workspace.store, verdict.id, (await workspace.ledger.read())[generation - 1]?.at ?? "");
}

async function showCase({ store }: Workspace, stored: StoredVerdict, id: string): Promise<ShowResult> {
  const { record: verdict, details: cases } = stored;
  const item = cases.find((candidate) => candidate.id === id);
  if (!item) {
    throw badInput(
      "unknown_case",
      `The verdict has no case ${quote(id)}. ${suggest(
        id,
        cases.map((known) => known.id),
      )}`,
    );
  }
  const trials: ShownTrial[] = [];
  for await (const { trial } of storedTrials(store, { ...stored, details: [item] })) trials.push(trial);
  const next = verdict.baseline ? `gate diff ${verdict.baseline.version} ${verdict.candidate.version}` : "gate status";
  return { kind: "case", id, class: item.class, verdict: stored.id, trials, next };
}
