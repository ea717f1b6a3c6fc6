import { Runtime, type Site } from "../agent/runtime.ts";
import { drifts } from "../agent/subject.ts";
import { type Registered, sourceOf } from "../registry/bundle.ts";
import { bytesObject, jsonObject, type StoredObject } from "../registry/digest.ts";
import { GateError } from "../registry/errors.ts";
import type { Evaluated } from "../registry/events.ts";
import { count } from "../registry/wording.ts";
import { bindPolicy, maxAgeMs, type Policy } from "./policy.ts";
import { requirePrices, requireSpelling } from "./preflight.ts";
import type { VerdictRecord } from "./record.ts";
import { type Arm, openArm } from "./runner/arm.ts";
import { Collector, type Progress } from "./runner/collector.ts";
import { describeBroken, describeCases } from "./runner/describe.ts";
import { gather } from "./runner/gather.ts";
import { marginWarning, planRun } from "./runner/plan.ts";
import type { Suite } from "./suite/suite.ts";
import type { Evidence } from "./verdict/evidence.ts";
import { neverFindings } from "./verdict/limits.ts";
import type { ArmSummary } from "./verdict/verdict.ts";

export interface RunOptions {
  /** Trials in flight at once. */
  concurrency?: number | undefined;
  repeats?: number | undefined;
  /** Stops the run. Finished trials stay stored. */
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
  /** Told, before any call is made, of what will limit the verdict. */
  onWarning?: ((message: string) => void) | undefined;
}

export interface Evaluation {
  candidate: Registered;
  baseline: Registered | undefined;
  suite: Suite;
  policy: Policy;
  site: Site;
  now(): Date;
}

export interface Outcome {
  record: VerdictRecord;
  never: Evaluated["never"];
  /** What the record refers to, to be stored with it. */
  objects: StoredObject[];
  calls: number;
}

const DEFAULT_CONCURRENCY = 8;

/** Runs two bundles on a suite, paired, and judges the candidate. */
export async function evaluateBundles(evaluation: Evaluation, options: RunOptions): Promise<Outcome> {
  const { suite, site, now } = evaluation;
  const policy = bindPolicy(evaluation.policy, suite.vocabulary);
  const bundles = [evaluation.baseline, evaluation.candidate].filter((bundle) => bundle !== undefined);
  await requirePrices(bundles, policy);
  requireSpelling(bundles, suite);
  const sinceMs = now().getTime() - maxAgeMs(policy);
  const candidate = await openArm("candidate", evaluation.candidate, suite, site, sinceMs);
  const isUnchanged = evaluation.baseline?.digest === evaluation.candidate.digest;
  const baseline = isUnchanged
    ? candidate
    : evaluation.baseline && (await openArm("baseline", evaluation.baseline, suite, site, sinceMs));
  const arms = [...new Set([baseline ?? candidate, candidate])];

  const plan = planRun(candidate, evaluation.baseline, suite.cases.length, policy, options.repeats);
  const warning = marginWarning(plan, suite.cases.length, policy);
  if (warning) options.onWarning?.(warning);

  await site.store.putObjects(suite.objects);
  const runtime = new Runtime(site, suite.services);
  const { signal, concurrency = DEFAULT_CONCURRENCY, onProgress } = options;
  const interrupt = (): void =>
    runtime.cancel(
      new GateError("environment", "interrupted", "Stopped. Finished trials are saved; run it again to go on."),
    );
  signal?.addEventListener("abort", interrupt);
  if (signal?.aborted) interrupt();
  const collector = new Collector({ suite, store: site.store, runtime, concurrency, now, onProgress });
  const { evidence, verdict, repeats } = await gather(collector, arms, suite.cases, plan, policy).finally(() => {
    signal?.removeEventListener("abort", interrupt);
    return runtime.close();
  });

  const details = bytesObject(Buffer.from(JSON.stringify(describeCases(evidence.cases, { baseline, candidate }))));
  const policyObject = jsonObject(evaluation.policy);
  const drifting = [...collector.oldestMs].filter(([arm]) => drifts(arm.registered.bundle)).map(([, oldest]) => oldest);
  const record: VerdictRecord = {
    ...verdict,
    baseline: baseline && verdict.baseline ? named(baseline, verdict.baseline) : null,
    candidate: named(candidate, verdict.candidate),
    suite: suite.digest,
    policy: policyObject.digest,
    repeats,
    expiresAt: drifting.length > 0 ? new Date(Math.min(...drifting) + maxAgeMs(policy)).toISOString() : null,
    broken: await describeBroken(evidence, policy, { baseline, candidate }, suite, site.store),
    notes: [warning, ...notesOn(evaluation, evidence)].filter((note) => note !== undefined),
    details: details.digest,
  };
  const effects = neverFindings(evidence, policy).map(({ effect }) => effect);
  const never = effects.includes("block") ? "occurred" : effects.length > 0 ? "unknown" : "clear";
  return { record, never, objects: [policyObject, details], calls: collector.calls };
}

function named({ registered, shelf }: Arm, summary: ArmSummary): VerdictRecord["candidate"] {
  const { version, digest, bundle } = registered;
  return { version, digest, source: sourceOf(bundle), subject: shelf.subject, ...summary };
}

function notesOn({ candidate, baseline, suite, policy }: Evaluation, { cases }: Evidence): string[] {
  const notes: string[] = [];
  if (baseline?.digest === candidate.digest) notes.push("The candidate is the same bundle as the baseline.");
  if ([candidate, baseline].some((arm) => arm?.bundle.model?.provider === "fixture")) {
    notes.push("Replies came from a fixture. That shows that the machinery works, not that a model is good.");
  }
  if (suite.duplicates > 0) notes.push(`${count(suite.duplicates, "row")} repeated an earlier one, and counted once.`);
  if (policy.cost && !baseline) notes.push("policy.cost was not applied: there is no baseline to compare with.");
  const unmeasured = cases.flatMap((item) => item.candidate.flatMap((trial) => [...new Set(trial.unmeasured)]));
  for (const check of new Set(unmeasured)) {
    const trials = count(unmeasured.filter((name) => name === check).length, "trial");
    notes.push(`The ${check} check was not measured on ${trials} of the candidate's, which made no claim.`);
  }
  return notes;
}
