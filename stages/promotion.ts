import type { Evaluated, LedgerEvent } from "../registry/events.ts";
import type { Gauge } from "../registry/rollout-plan.ts";
import type { Stages } from "./config.ts";
import type { Refusal } from "./refusal.ts";
import { refuse } from "./refusal.ts";
import { type Release, versionOf } from "./release.ts";

export interface Promotion {
  bundle: string;
  /** The digests of the suite and the policy as they are now. */
  suite: string;
  policy: string;
  hasNeverLabels: boolean;
  stages: Stages;
  gauge: Gauge | undefined;
  reason: string | undefined;
  override: boolean;
  now: Date;
}

export type PromotionStep =
  Refusal | { outcome: "unchanged"; event?: undefined } | { outcome: "activated" | "advanced"; event: LedgerEvent };

/** Nothing goes live without evidence for that bundle, against the one that is active, on today's suite and policy. */
export function decidePromotion(release: Release, promotion: Promotion): PromotionStep {
  const { bundle, override, reason, gauge, stages: steps, policy } = promotion;
  if (release.active?.digest === bundle) return { outcome: "unchanged" };
  const { version } = versionOf(release, bundle);
  const evaluate = `gate evaluate ${version}`;

  const own = release.verdicts.filter(
    (verdict) => verdict.bundle === bundle && (verdict.subset === undefined || verdict.decision === "block"),
  );
  const fresh = own.filter(({ generation }) => generation > (release.rolledBack.get(bundle) ?? 0));
  const obstacle = obstacleTo(release, promotion, fresh.length > 0);
  if (obstacle) return obstacle;

  const onTodaysRules = fresh.filter((verdict) => verdict.suite === promotion.suite && verdict.policy === policy);
  const standing = onTodaysRules.filter((verdict) => !hasExpired(verdict, promotion.now));
  if ((standing.length > 0 ? standing : own.slice(-1)).some(({ never }) => never === "occurred")) {
    return refuse("never", `${version} got a label that must never occur. Nothing lifts that.`, `gate show ${version}`);
  }
  const againstActive = onTodaysRules.filter(({ baseline }) => baseline === (release.active?.digest ?? null));
  const verdict = againstActive.findLast(({ subset }) => subset === undefined) ?? againstActive.at(-1);
  const event = { type: "activated", bundle, verdict: verdict?.verdict ?? null, override, reason, gauge } as const;
  if (override) {
    const last = onTodaysRules.at(-1);
    if (!promotion.hasNeverLabels || (last?.never === "clear" && !hasExpired(last, promotion.now))) {
      return { outcome: "activated", event };
    }
    const message = `An override never lifts policy.never, and ${version} is not shown to be clear of it.`;
    return refuse("never", message, evaluate);
  }

  if (!verdict)
    return refuse("no_evidence", `${version} ${whyNoEvidence(release, promotion, fresh.at(-1))}.`, evaluate);
  if (hasExpired(verdict, promotion.now)) {
    return refuse("evidence_expired", `The verdict on ${version} expired at ${verdict.expiresAt}.`, evaluate);
  }
  if (standing.some(({ repeats }) => repeats > verdict.repeats)) {
    const message = `${version} has more trials now than its verdict against the active bundle saw.`;
    return refuse("no_evidence", message, evaluate);
  }
  if (verdict.decision === "block") return refuse("blocked", `${version} is blocked.`, `gate show ${version}`);
  if (verdict.decision === "inconclusive") {
    const message = `The verdict on ${version} is inconclusive.`;
    return { outcome: "waiting", code: "inconclusive", message, next: `gate show ${version}` };
  }
  if (!release.active || steps.length === 0) return { outcome: "activated", event };
  if (!gauge) throw new Error("a rollout needs a gauge");
  const pinned = { baseline: release.active.digest, verdict: verdict.verdict, policy, gauge, steps };
  return { outcome: "advanced", event: { type: "rolloutStarted", bundle, ...pinned, reason } };
}

/** What stands in the way whatever the verdict says: another rollout, or a rollback of this bundle. */
function obstacleTo(release: Release, promotion: Promotion, isEvaluatedSince: boolean): Refusal | undefined {
  const { bundle, reason, override, stages } = promotion;
  const { version } = versionOf(release, bundle);
  if (release.rollout && release.rollout.digest !== bundle) {
    const rolling = versionOf(release, release.rollout.digest).version;
    const message = `${rolling} is rolling out, and an agent has one rollout at a time.`;
    return refuse("rollout_in_progress", message, `gate rollback ${rolling}`);
  }
  const isDown = release.rolledBack.has(bundle);
  const withReason = `gate promote ${version} --reason "…"`;
  if (isDown && !isEvaluatedSince) {
    const message = `${version} was rolled back, and has not been evaluated since.`;
    return refuse("rolled_back", message, `gate evaluate ${version}`);
  }
  if (isDown && !reason) return refuse("rolled_back", `${version} was rolled back. Say why it may return.`, withReason);
  // The harm, which may be a `never` label, was seen live, and no offline verdict speaks to it.
  if (override && (release.rollout ? release.takenDown.has(bundle) : isDown && stages.length > 0))
    return refuse("rolled_back", `${version} was rolled back, and returns only through every stage.`, withReason);
  return undefined;
}

export function hasExpired({ expiresAt }: Evaluated, now: Date): boolean {
  return expiresAt !== null && Date.parse(expiresAt) <= now.getTime();
}

function whyNoEvidence(release: Release, { suite, policy }: Promotion, last: Evaluated | undefined): string {
  if (!last) return "has not been evaluated on the whole suite";
  if (last.suite !== suite) return "was evaluated on a suite that has changed since";
  if (last.policy !== policy) return "was evaluated under a policy that has changed since";
  const against = last.baseline ? `against ${versionOf(release, last.baseline).version}` : "with no baseline";
  const active = release.active ? versionOf(release, release.active.digest).version : "nothing";
  return `was evaluated ${against}, and ${active} is active`;
}

export function decideAdoption(release: Release, bundle: string): PromotionStep {
  if (!release.active) return { outcome: "activated", event: { type: "adopted", bundle } };
  if (release.active.digest === bundle) return { outcome: "unchanged" };
  const [active, asked] = [release.active.digest, bundle].map((digest) => versionOf(release, digest).version);
  return refuse("already_active", `${active} is active, so ${asked} has to earn its place.`, `gate evaluate ${asked}`);
}
