import { stepsOf } from "../../agent/trace.ts";
import type { Fields } from "../../registry/fields.ts";
import type { Entry } from "../../registry/ledger.ts";
import { phasesIn } from "../../stages/history.ts";
import { type Books, RunRecord, readRunRecord, runsOf } from "../../stages/journal.ts";
import { glanceAt } from "../../stages/monitor.ts";
import type { Summary } from "../../stages/summary.ts";

export interface StageResult {
  stage: "shadow" | "canary" | "watch";
  generation: number;
  since: string;
  share: number;
  margin: number;
  /** The event that ended it. */
  outcome: "advanced" | "activated" | "rolledBack" | "rolloutStarted" | "open";
  unproven: boolean;
  evidence: Summary;
}

/** Every stretch of live traffic that judged this bundle, oldest first. */
export async function stageResults(books: Books, entries: readonly Entry[], bundle: string): Promise<StageResult[]> {
  const results: StageResult[] = [];
  for (const { phase, ending } of phasesIn(entries)) {
    if (phase.candidate !== bundle) continue;
    const { stage, generation, share, margin } = phase;
    const { type: outcome = "open", unproven = false } = ending ?? {};
    const [since, evidence] = [new Date(phase.sinceMs).toISOString(), await glanceAt(books, phase)];
    results.push({ stage, generation, since, share, margin, outcome, unproven, evidence });
  }
  return results;
}

/** The sign-offs in the ledger, and the approvals in the live runs that are still kept. */
export async function approvalsOf(
  { store, agent, now }: Books,
  entries: readonly Entry[],
  bundle: string,
): Promise<{ approvals: Fields[]; inDoubt: number }> {
  const rows = await store.listDocuments(runsOf(agent), RunRecord.shape.state.options, now().getTime());
  const runs = rows.map(readRunRecord).filter((run) => run.bundle === bundle);
  const signOffs = entries.flatMap(({ event, at, actor }) =>
    event.type === "signedOff" && event.bundle === bundle
      ? [{ kind: "sign-off", at, decision: "approved", by: actor, reason: event.reason }]
      : [],
  );
  const actions = runs.flatMap(({ trace, startedAt }) =>
    stepsOf(trace, "approval").map((step) => ({ ...step, kind: "action", at: startedAt })),
  );
  return { approvals: [...signOffs, ...actions], inDoubt: runs.filter(({ state }) => state === "unknown").length };
}
