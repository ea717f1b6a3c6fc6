import type { Evaluated } from "../registry/events.ts";
import type { Entry } from "../registry/ledger.ts";
import { type Version, versionsOf } from "../registry/versions.ts";

export interface Override {
  actor: string;
  reason: string;
}

/** A bundle's time as the active one. */
export interface Tenure {
  digest: string;
  since: string;
  /** Set if it went live without evidence. That stays with it if it is restored. */
  override: Override | undefined;
}

/** An agent's state: a pure fold of its ledger. */
export interface Release {
  generation: number;
  versions: ReadonlyMap<string, Version>;
  active: Tenure | undefined;
  /** What a plain rollback restores. Undefined when nothing was promoted since the last one. */
  previous: string | undefined;
  /** The last tenure of each bundle that was ever active, oldest first. */
  tenures: ReadonlyMap<string, Tenure>;
  /** The generation at which each bundle was rolled back, unless it has returned since. */
  rolledBack: ReadonlyMap<string, number>;
  /** The generation of each bundle's last rollback, whether or not it has returned. */
  takenDown: ReadonlyMap<string, number>;
  verdicts: readonly (Evaluated & { generation: number })[];
}

export function foldLedger(entries: readonly Entry[]): Release {
  const tenures = new Map<string, Tenure>();
  const rolledBack = new Map<string, number>();
  const takenDown = new Map<string, number>();
  const verdicts: (Evaluated & { generation: number })[] = [];
  let active: Tenure | undefined;
  let previous: string | undefined;
  const activate = (digest: string, since: string, override: Override | undefined): void => {
    active = { digest, since, override };
    tenures.delete(digest);
    tenures.set(digest, active);
  };

  for (const { event, at, actor, generation } of entries) {
    if (event.type === "evaluated") verdicts.push({ ...event, generation });
    else if (event.type === "adopted") activate(event.bundle, at, undefined);
    else if (event.type === "activated") {
      previous = active?.digest;
      rolledBack.delete(event.bundle);
      activate(event.bundle, at, event.override ? { actor, reason: event.reason ?? "" } : undefined);
    } else if (event.type === "rolledBack") {
      previous = undefined;
      // A promotion that slipped in during the rollback was judged against the bundle that is going, and goes with it.
      for (const digest of [event.bundle, active?.digest ?? event.bundle]) {
        for (const marks of digest === event.to ? [] : [rolledBack, takenDown]) marks.set(digest, generation);
      }
      activate(event.to, at, tenures.get(event.to)?.override);
    }
  }
  return {
    generation: entries.length,
    versions: versionsOf(entries),
    active,
    previous,
    tenures,
    rolledBack,
    takenDown,
    verdicts,
  };
}

export function versionOf({ versions }: Pick<Release, "versions">, digest: string): Version {
  const found = versions.get(digest);
  if (!found) throw new Error(`the ledger names ${digest}, which was never registered`);
  return { version: found.version, digest };
}

/** A request that the rules turn down. Nothing is written. */
export interface Refusal {
  outcome: "refused" | "waiting";
  code: string;
  message: string;
  next: string;
  event?: undefined;
}

export function refuse(code: string, message: string, next: string): Refusal {
  return { outcome: "refused", code, message, next };
}
