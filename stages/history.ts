import type { Entry } from "../registry/ledger.ts";
import type { Phase } from "./phase.ts";
import { phaseOf } from "./phase.ts";
import { walkLedger } from "./release.ts";

const MOVES = ["rolloutStarted", "advanced", "activated", "rolledBack"] as const;

export interface PastPhase {
  phase: Phase;
  /** The next event that changed what is live. */
  ending: { type: (typeof MOVES)[number]; at: string; unproven: boolean } | undefined;
}

/** Every stretch of live traffic that was judged, oldest first. */
export function phasesIn(entries: readonly Entry[]): PastPhase[] {
  const phases: PastPhase[] = [];
  walkLedger(entries, (release, { event, at, generation }) => {
    const type = MOVES.find((move) => move === event.type);
    if (!type) return;
    const [last, phase] = [phases.at(-1), phaseOf(release)];
    if (last) last.ending ??= { type, at, unproven: "unproven" in event && event.unproven === true };
    if (phase?.generation === generation) phases.push({ phase, ending: undefined });
  });
  return phases;
}
