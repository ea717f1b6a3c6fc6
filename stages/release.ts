import type { Evaluated } from "../registry/events.ts";
import type { Entry } from "../registry/ledger.ts";
import type { Gauge, Rates, RolloutStep } from "../registry/rollout-plan.ts";
import { type Version, versionsOf } from "../registry/versions.ts";

export interface Override {
  actor: string;
  reason: string;
}

/** A bundle's time as the active one. */
export interface Tenure {
  digest: string;
  since: string;
  /** Set if it went live without evidence. That stays with it if it is restored, as `unproven` does. */
  override?: Override | undefined;
  /** Whether a stage was left on time and a sign-off alone. */
  unproven?: boolean | undefined;
  gauge?: Gauge | undefined;
  /** Set from its activation until the next rollout or rollback. */
  watch?: { generation: number; rates: Rates } | undefined;
}

export interface Rollout {
  digest: string;
  verdict: string;
  gauge: Gauge;
  steps: readonly RolloutStep[];
  step: number;
  /** When, and by which event, this step began. */
  since: string;
  generation: number;
  /** Those who started it, or asked to leave this step. None of them can sign it off. */
  askedBy: readonly string[];
  awaitsSignOff: boolean;
  signedOffBy: string | undefined;
  unproven: boolean;
}

/** An agent's state: a pure fold of its ledger. */
export interface Release {
  generation: number;
  versions: ReadonlyMap<string, Version>;
  active: Tenure | undefined;
  rollout: Rollout | undefined;
  /** What a plain rollback restores. Undefined when nothing was promoted since the last one. */
  previous: string | undefined;
  /** The last tenure of each bundle that was ever active, oldest first. */
  tenures: Map<string, Tenure>;
  /** The generation at which each bundle was rolled back, unless it has returned since. */
  rolledBack: Map<string, number>;
  /** The generation of each bundle's last rollback, whether or not it has returned. */
  takenDown: Map<string, number>;
  verdicts: (Evaluated & { generation: number; at: string })[];
}

/** A ledger that has not moved gives the same array each time, so one command's several looks at it cost one fold. */
const FOLDED = new WeakMap<readonly Entry[], Release>();

export function foldLedger(entries: readonly Entry[]): Release {
  const known = FOLDED.get(entries);
  const release = known?.generation === entries.length ? known : walkLedger(entries);
  FOLDED.set(entries, release);
  return release;
}

/** The fold itself. `visit` sees the state after each entry, and must not keep it. */
export function walkLedger(entries: readonly Entry[], visit?: (release: Release, entry: Entry) => void): Release {
  const release: Release = {
    generation: entries.length,
    versions: versionsOf(entries),
    active: undefined,
    rollout: undefined,
    previous: undefined,
    tenures: new Map(),
    rolledBack: new Map(),
    takenDown: new Map(),
    verdicts: [],
  };
  for (const entry of entries) {
    apply(release, entry);
    visit?.(release, entry);
  }
  return release;
}

function apply(release: Release, { event, at, actor, generation }: Entry): void {
  const { rollout, active } = release;
  const freshStep = { since: at, generation, awaitsSignOff: false, signedOffBy: undefined };
  switch (event.type) {
    case "evaluated":
      release.verdicts.push(Object.assign({ generation, at }, event));
      return;
    case "adopted":
      activate(release, { digest: event.bundle, since: at });
      return;
    case "rolloutStarted": {
      const { bundle: digest, verdict, gauge, steps } = event;
      release.rollout = { digest, verdict, gauge, steps, step: 0, askedBy: [actor], unproven: false, ...freshStep };
      release.rolledBack.delete(digest);
      if (active) active.watch = undefined;
      return;
    }
    case "advanced":
      if (!rollout) return;
      release.rollout = {
        ...rollout,
        ...freshStep,
        step: event.step,
        askedBy: rollout.askedBy.slice(0, 1),
        unproven: rollout.unproven || event.unproven,
      };
      return;
    case "signOffAsked":
      if (rollout) release.rollout = { ...rollout, awaitsSignOff: true, askedBy: [...rollout.askedBy, actor] };
      return;
    case "signedOff":
      if (rollout) release.rollout = { ...rollout, awaitsSignOff: false, signedOffBy: actor };
      return;
    case "activated": {
      const { bundle: digest, gauge, rates = {} } = event;
      const override = event.override ? { actor, reason: event.reason ?? "" } : undefined;
      const watch = active && gauge && { generation, rates };
      release.previous = active?.digest;
      release.rolledBack.delete(digest);
      activate(release, { digest, since: at, override, unproven: event.unproven || rollout?.unproven, gauge, watch });
      return;
    }
    case "rolledBack":
      takeDown(release, event, at, generation);
  }
}

function takeDown(
  release: Release,
  { bundle, to }: { bundle: string; to: string },
  at: string,
  generation: number,
): void {
  const { rollout, active } = release;
  // Whatever was promoted on top of the bundle that is going was judged against it, and goes with it.
  for (const digest of [bundle, active?.digest, rollout?.digest]) {
    if (digest === undefined || digest === to) continue;
    release.rolledBack.set(digest, generation);
    release.takenDown.set(digest, generation);
  }
  const since = active?.digest === to ? active.since : at;
  release.previous = undefined;
  activate(release, { ...release.tenures.get(to), digest: to, since, watch: undefined });
}

function activate(release: Release, tenure: Tenure): void {
  [release.active, release.rollout] = [tenure, undefined];
  release.tenures.delete(tenure.digest);
  release.tenures.set(tenure.digest, tenure);
}

export function versionOf({ versions }: Pick<Release, "versions">, digest: string): Version {
  const found = versions.get(digest);
  if (!found) throw new Error(`the ledger names ${digest}, which was never registered`);
  return { version: found.version, digest };
}
