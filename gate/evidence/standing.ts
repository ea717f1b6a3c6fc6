import type { Suite } from "../../evals/suite/suite.ts";
import type { Registered } from "../../registry/bundle.ts";
import { jsonObject } from "../../registry/digest.ts";
import type { Entry } from "../../registry/ledger.ts";
import { loadBundle } from "../../registry/versions.ts";
import { makeGauge } from "../../stages/gauge.ts";
import { decidePromotion } from "../../stages/promotion.ts";
import type { Refusal } from "../../stages/refusal.ts";
import { foldLedger, type Tenure, versionOf } from "../../stages/release.ts";
import type { Workspace } from "../workspace.ts";
import type { OperationFacts } from "./operation.ts";

export interface Standing extends Omit<OperationFacts, "name" | "bundle"> {
  /** The verdict that counts. */
  verdict: string | undefined;
  refusal: Refusal | undefined;
  tenure: Tenure | undefined;
}

/** Asks the rules of `promote` about a bundle. One that is active is held against the bundle that it replaced. */
export async function standingOf(
  { project, store, now }: Workspace,
  entries: readonly Entry[],
  { digest, bundle }: Registered,
  suite: Suite,
): Promise<Standing> {
  const { policy, stages, live } = project;
  const release = foldLedger(entries);
  const tenure = release.active?.digest === digest ? release.active : undefined;
  const own = entries.filter(({ event }) => event.bundle === digest);
  const arrival = own.findLast(({ event }) => event.type === "activated" || event.type === "adopted");
  const rival = tenure ? foldLedger(entries.slice(0, (arrival?.generation ?? 1) - 1)).active : release.active;
  const rules = {
    suite: suite.digest,
    policy: jsonObject(policy).digest,
    hasNeverLabels: Boolean(policy.never?.length),
  };
  const asked = { bundle: digest, stages: [], gauge: undefined, reason: undefined, override: false, now: now() };
  const step = decidePromotion({ ...release, active: rival, rollout: undefined }, { ...rules, ...asked });

  const whole = release.verdicts.filter((found) => found.bundle === digest && found.subset === undefined);
  const against = whole.filter(({ baseline }) => baseline === (rival?.digest ?? null));
  const current = against.findLast((found) => found.suite === rules.suite && found.policy === rules.policy);
  const verdict = (current ?? against.at(-1) ?? whole.at(-1))?.verdict;
  const common = { verdict, tenure, refusal: "code" in step ? step : undefined, hasPredecessor: rival !== undefined };
  const { rollout } = release;
  if (rollout?.digest === digest)
    return { ...common, gauge: rollout.gauge, steps: rollout.steps, stepsDone: rollout.step };
  if (tenure || !rival) return { ...common, gauge: tenure?.gauge, steps: [], stepsDone: 0 };
  await store.putObjects(suite.objects);
  const bundles = [(await loadBundle(store, versionOf(release, rival.digest))).bundle, bundle];
  const gauge = await makeGauge(store, { suite: suite.digest, verdict, bundles, policy, stages, live });
  return { ...common, gauge, steps: stages, stepsDone: 0 };
}
