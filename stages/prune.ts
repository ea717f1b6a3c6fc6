import { VerdictRecord } from "../evals/record.ts";
import type { Entry } from "../registry/ledger.ts";
import { openLedger } from "../registry/ledger.ts";
import { readJsonObject } from "../registry/store/objects.ts";
import { phasesIn } from "./history.ts";
import type { Books } from "./journal.ts";
import type { Phase } from "./phase.ts";
import { streamOf } from "./phase.ts";
import { hasExpired } from "./promotion.ts";
import { foldLedger } from "./release.ts";

export interface Pruned {
  trials: number;
  /** Batches of them. */
  observations: number;
  documents: number;
}

/**
 * Deletes what is older than `beforeMs` and is not evidence, for every agent in the store, since agents can share
 * trials. Objects and the ledger are never touched.
 */
export async function prune({ store, now }: Books, beforeMs: number): Promise<Pruned> {
  const [subjects, streams]: [Set<string>, string[]] = [new Set(), []];
  for (const agent of await store.listAgents()) {
    const entries = await openLedger(store, agent, "", now).read();
    for (const digest of verdictsThatCount(entries, now())) {
      const { baseline, candidate } = await readJsonObject(store, digest, VerdictRecord);
      for (const arm of baseline ? [baseline, candidate] : [candidate]) subjects.add(arm.subject);
    }
    streams.push(...spentPhases(entries, beforeMs).map((phase) => streamOf(agent, phase)));
  }
  return {
    trials: await store.deleteTrials(beforeMs, [...subjects]),
    observations: await store.deleteObservations(streams),
    documents: await store.deleteExpired(now().getTime()),
  };
}

/** Those that a release rested on, and those that still stand: without its trials, a blocked bundle could try again. */
function verdictsThatCount(entries: readonly Entry[], now: Date): Set<string> {
  const { verdicts, active } = foldLedger(entries);
  const cited = entries.flatMap(
    ({ event }) => ((event.type === "activated" || event.type === "rolloutStarted") && event.verdict) || [],
  );
  const standing = verdicts.filter((verdict) => !hasExpired(verdict, now));
  const current = standing.filter(
    ({ baseline, bundle, never }) =>
      baseline === (active?.digest ?? null) || bundle === active?.digest || never === "occurred",
  );
  return new Set([...cited, ...current.map(({ verdict }) => verdict)]);
}

/** Phases that ended long enough ago, of bundles that are neither active nor rolling out. */
function spentPhases(entries: readonly Entry[], beforeMs: number): Phase[] {
  const { active, rollout } = foldLedger(entries);
  return phasesIn(entries)
    .flatMap(({ phase, ending }) => (ending && Date.parse(ending.at) < beforeMs ? [phase] : []))
    .filter(({ candidate }) => candidate !== active?.digest && candidate !== rollout?.digest);
}
