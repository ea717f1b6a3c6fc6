import type { LedgerEvent } from "../registry/events.ts";
import { appendRetrying, type Entry } from "../registry/ledger.ts";
import { cancelActions } from "./actions.ts";
import type { Refusal } from "./refusal.ts";
import { refuse } from "./refusal.ts";
import { foldLedger, type Release, versionOf } from "./release.ts";
import type { LiveSite } from "./site.ts";

export interface RollbackRequest {
  /** The bundle to take down. Unset, it is whatever is live. */
  bundle: string | undefined;
  to: string | undefined;
  reason: string | undefined;
  cause?: RolledBack["cause"];
  actor?: string;
}

type RolledBack = Extract<LedgerEvent, { type: "rolledBack" }>;
export type RollbackStep = Refusal | { outcome: "rolledBack"; event: RolledBack };

/** Fixes what to take down and what to restore, from the state that the person or controller saw. */
function aimRollback(release: Release, request: RollbackRequest): RollbackStep {
  const name = (digest: string): string => versionOf(release, digest).version;
  const bundle = release.active?.digest;
  if (!bundle) return refuse("nothing_active", "Nothing is active.", "gate status");
  const { reason, cause } = request;
  const rolling = release.rollout?.digest;
  if (rolling && (request.bundle ?? rolling) === rolling && (request.to ?? bundle) === bundle) {
    return { outcome: "rolledBack", event: { type: "rolledBack", bundle: rolling, to: bundle, reason, cause } };
  }
  if (request.bundle && request.bundle === rolling) {
    return refuse(
      "not_active",
      `Ending the rollout of ${name(rolling)} leaves ${name(bundle)} active.`,
      `gate rollback ${name(rolling)}`,
    );
  }
  if (request.bundle && request.bundle !== bundle) {
    const state = release.rolledBack.has(request.bundle) ? "was already rolled back" : "is not live";
    return refuse("not_live", `${name(request.bundle)} ${state}. ${name(bundle)} is active.`, "gate status");
  }

  const to = request.to ?? release.previous;
  if (!to) {
    const earlier = [...release.tenures.keys()].findLast(
      (digest) => digest !== bundle && !release.rolledBack.has(digest),
    );
    if (!earlier)
      return refuse(
        "nothing_to_restore",
        `There is no earlier bundle to restore. ${name(bundle)} stays active.`,
        "gate log",
      );
    const message = `Nothing was promoted since the last rollback. ${name(bundle)} stays active.`;
    return refuse("nothing_to_undo", message, `gate rollback --to ${name(earlier)}`);
  }
  if (to === bundle) return refuse("already_active", `${name(to)} is already active.`, "gate status");
  if (!release.tenures.has(to))
    return refuse("never_active", `${name(to)} was never active.`, `gate evaluate ${name(to)}`);
  if (release.rolledBack.has(to)) {
    return refuse(
      "rolled_back",
      `${name(to)} was rolled back, and returns only by promotion.`,
      `gate evaluate ${name(to)}`,
    );
  }
  return { outcome: "rolledBack", event: { type: "rolledBack", bundle, to, reason, cause } };
}

/**
 * Whether a fixed rollback still applies to a ledger that has moved on. A promotion that slipped in was judged against
 * the bundle being taken down, so it gives way. Another rollback has done the job, and this one must not go further.
 */
function confirmRollback(release: Release, seen: Release, event: RolledBack): RollbackStep {
  const isNew = (digest: string): boolean => (release.rolledBack.get(digest) ?? 0) > seen.generation;
  if (!isNew(event.bundle) && !isNew(event.to)) return { outcome: "rolledBack", event };
  const { version } = versionOf(release, isNew(event.bundle) ? event.bundle : event.to);
  return refuse("not_live", `${version} was rolled back by someone else meanwhile.`, "gate status");
}

/** One ledger write. `entries` is the ledger as the caller saw it. The actions that the bundle had held go with it. */
export async function rollBack(
  site: LiveSite,
  request: RollbackRequest,
  entries: readonly Entry[],
): Promise<RollbackStep> {
  const seen = foldLedger(entries);
  const aim = aimRollback(seen, request);
  if (!aim.event) return aim;
  const step = await appendRetrying(
    site.ledger,
    (now) => confirmRollback(foldLedger(now), seen, aim.event),
    request.actor,
  );
  if (step.event) await cancelActions(site, foldLedger(await site.ledger.read()));
  return step;
}
