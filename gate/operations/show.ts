import * as z from "zod";
import { Trace } from "../../agent/trace.ts";
import { CaseDetail, type TrialDetail, VerdictRecord } from "../../evals/record.ts";
import { slotName } from "../../evals/runner/slots.ts";
import type { Bundle, Registered } from "../../registry/bundle.ts";
import { abbreviate } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { readJsonObject } from "../../registry/store/objects.ts";
import { quote, suggest } from "../../registry/wording.ts";
import { actionOf, findRun } from "../../stages/actions.ts";
import type { RunRecord } from "../../stages/journal.ts";
import { matchDigests, resolveRef } from "../refs.ts";
import { readRelease, type Workspace } from "../workspace.ts";
import { type BundleStatus, bundleStates, nextFor } from "./status.ts";

export type ShownVerdict = VerdictRecord & { id: string };

export interface ShownTrial extends TrialDetail {
  role: "baseline" | "candidate";
  version: string;
  repeat: number;
  secondLook: boolean;
  /** Null when the trial did not run, or has expired and been replaced. */
  trace: Trace | null;
}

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
  const { registered, verdict, generation } = await findVerdict(workspace, ref);
  if (options.case !== undefined) {
    if (!verdict)
      throw badInput("unknown_ref", `${registered?.version} has not been evaluated, so it has no trials to show.`);
    const madeAt = (await workspace.ledger.read())[generation - 1]?.at ?? "";
    return showCase(workspace, verdict, Date.parse(madeAt), options.case);
  }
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

async function showCase({ store }: Workspace, verdict: ShownVerdict, madeMs: number, id: string): Promise<ShowResult> {
  const cases = await readJsonObject(store, verdict.details, z.array(CaseDetail));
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
  for (const role of ["baseline", "candidate"] as const) {
    const [arm, detail] = [verdict[role], item[role]];
    if (!arm || !detail) continue;
    for (const [series, scores = []] of [
      ["repeat", detail.trials],
      ["look", detail.secondLook],
    ] as const) {
      for (const [repeat, score] of scores.entries()) {
        const slots = [role === "baseline", false].map((standIn) => slotName(detail.key, series, repeat, standIn));
        const rows = await store.getTrials({ subject: arm.subject, sinceMs: 0 }, slots);
        // A trial made after the verdict is not the one that it scored.
        const row = slots.flatMap((slot) =>
          rows.filter((found) => found.slot === slot && found.createdMs <= madeMs),
        )[0];
        const trace = row ? Trace.parse(JSON.parse(row.body)) : null;
        trials.push({ role, version: arm.version, repeat, secondLook: series === "look", ...score, trace });
      }
    }
  }
  const next = verdict.baseline ? `gate diff ${verdict.baseline.version} ${verdict.candidate.version}` : "gate status";
  return { kind: "case", id, class: item.class, verdict: verdict.id, trials, next };
}
