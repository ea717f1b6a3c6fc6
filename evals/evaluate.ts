import { Runtime, type Site } from "../agent/runtime.ts";
import { drifts } from "../agent/subject.ts";
import { LOCAL_CONCURRENCY } from "../models/llama/machine.ts";
import { pricerFor } from "../models/prices.ts";
import { type Registered, sourceOf } from "../registry/bundle.ts";
import { bytesObject, jsonObject, type StoredObject } from "../registry/digest.ts";
import { badInput, interrupted } from "../registry/errors.ts";
import type { Evaluated } from "../registry/events.ts";
import { DEFAULT_CONCURRENCY } from "./in-parallel.ts";
import { insightsOf } from "./insights.ts";
import { calibrationNotes, type JudgeStanding, requireCalibrated, standingsOf } from "./judges/calibration.ts";
import { notesOn } from "./notes.ts";
import { bindPolicy, maxAgeMs, type Policy } from "./policy.ts";
import { requirePrices, requireSpelling } from "./preflight.ts";
import type { VerdictRecord } from "./record.ts";
import { neverStanding } from "./record.ts";
import { type Arm, openArm } from "./runner/arm.ts";
import type { Budget, Caps } from "./runner/budget.ts";
import { Collector, type Progress } from "./runner/collector.ts";
import { type Arms, describeBroken, describeCases } from "./runner/describe.ts";
import { type Forecast, forecast } from "./runner/forecast.ts";
import { type Gathered, gather } from "./runner/gather.ts";
import { marginWarning, type Plan, planRun } from "./runner/plan.ts";
import { requireControls } from "./suite/controls.ts";
import { subsetOf } from "./suite/subset.ts";
import type { Case, Suite } from "./suite/suite.ts";
import type { ArmSummary } from "./verdict/verdict.ts";

export interface RunOptions extends Caps {
  /** Trials in flight at once. */
  concurrency?: number | undefined;
  repeats?: number | undefined;
  /** One of `suite.subsets`. Its verdict is no evidence for promotion. */
  subset?: string | undefined;
  /** `false` runs every case, even once a regression has been shown. */
  stopEarly?: boolean | undefined;
  /** Has `gate worker` processes run the trials. */
  workers?: boolean | undefined;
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
  /** Shared by all the evaluations of one command. */
  budget: Budget;
  now(): Date;
}

export interface Outcome {
  record: VerdictRecord;
  never: Evaluated["never"];
  /** What the record refers to, to be stored with it. */
  objects: StoredObject[];
  /** The judges' calls are among them. */
  calls: number;
  judgeCalls: number;
}

const SPREAD_CONCURRENCY = 128;

/** All that is settled before any call is made. */
interface Setup extends Arms {
  arms: Arm[];
  cases: readonly Case[];
  plan: Plan;
  policy: Policy;
  judges: JudgeStanding[];
  warning: string | undefined;
}

async function setUp(evaluation: Evaluation, options: RunOptions): Promise<Setup> {
  const { suite, site, now } = evaluation;
  const policy = bindPolicy(evaluation.policy, suite.vocabulary);
  const bundles = [evaluation.baseline, evaluation.candidate].filter((bundle) => bundle !== undefined);
  await requirePrices(bundles, policy);
  if (options.maxCost !== undefined) await requireCappable(bundles, suite);
  requireSpelling(bundles, suite);
  const judges = await standingsOf(suite.bench);
  requireCalibrated(judges, policy);
  const cases = options.subset === undefined ? suite.cases : subsetOf(suite, options.subset);

  const sinceMs = now().getTime() - maxAgeMs(policy);
  const candidate = await openArm("candidate", evaluation.candidate, suite, site, sinceMs);
  const isUnchanged = evaluation.baseline?.digest === evaluation.candidate.digest;
  const baseline = isUnchanged
    ? candidate
    : evaluation.baseline && (await openArm("baseline", evaluation.baseline, suite, site, sinceMs));
  const arms = [...new Set([baseline ?? candidate, candidate])];
  const plan = planRun(candidate, evaluation.baseline, suite.cases.length, policy, options);
  return { baseline, candidate, arms, cases, plan, policy, judges, warning: marginWarning(plan, cases.length, policy) };
}

async function requireCappable(bundles: readonly Registered[], { bench }: Suite): Promise<void> {
  const judges = [...(bench?.judges.values() ?? [])];
  const models = [
    ...bundles.map(({ version, bundle }) => ({ name: version, model: bundle.model })),
    ...judges.map(({ name, model }) => ({ name: `the judge ${name}`, model: model.identity.model })),
  ];
  for (const { name, model } of models) {
    if (!model || model.provider === "fixture" || (await pricerFor(model))) continue;
    const advice = "Give it model.price: { input, output }, or use --max-calls.";
    throw badInput(
      "unknown_price",
      `A cap in dollars cannot be kept: the model of ${name} has no known price. ${advice}`,
    );
  }
}

/** What an evaluation would take, and what it could see. It makes no call. */
export async function forecastBundles(
  evaluation: Evaluation,
  options: RunOptions,
): Promise<Forecast & { notes: string[] }> {
  const setup = await setUp(evaluation, options);
  const notes = [...(setup.warning ? [setup.warning] : []), ...calibrationNotes(setup.judges)];
  return { ...(await forecast(setup, evaluation.suite, evaluation.site.store)), notes };
}

/** Runs two bundles on a suite, paired, and judges the candidate. */
export async function evaluateBundles(evaluation: Evaluation, options: RunOptions): Promise<Outcome> {
  const { suite, site, budget } = evaluation;
  const setup = await setUp(evaluation, options);
  const { baseline, candidate, policy, judges, warning } = setup;
  if (warning) options.onWarning?.(warning);
  await site.store.putObjects(suite.objects);
  const [callsBefore, judgeCallsBefore] = [budget.calls, suite.bench?.calls ?? 0];
  const { evidence, verdict, repeats, oldestMs } = await run(evaluation, setup, options);

  const details = bytesObject(describeCases(evidence.cases, setup, suite));
  const policyObject = jsonObject(evaluation.policy);
  const drifting = [...oldestMs].filter(([arm]) => drifts(arm.registered.bundle)).map(([, oldest]) => oldest);
  const record: VerdictRecord = {
    ...verdict,
    ...insightsOf(evidence),
    baseline: baseline && verdict.baseline ? named(baseline, verdict.baseline) : null,
    candidate: named(candidate, verdict.candidate),
    suite: suite.digest,
    policy: policyObject.digest,
    repeats,
    expiresAt: drifting.length > 0 ? new Date(Math.min(...drifting) + maxAgeMs(policy)).toISOString() : null,
    broken: await describeBroken(evidence, policy, setup, suite, site.store),
    judges,
    controls: suite.controls.length,
    notes: [...(warning ? [warning] : []), ...notesOn(evaluation, evidence), ...calibrationNotes(judges)],
    details: details.digest,
  };
  return {
    record,
    never: neverStanding(evidence, policy),
    objects: [policyObject, details],
    calls: budget.calls - callsBefore,
    judgeCalls: (suite.bench?.calls ?? 0) - judgeCallsBefore,
  };
}

async function run(
  { suite, site, budget, now }: Evaluation,
  { arms, cases, plan, policy }: Setup,
  {
    signal,
    workers,
    concurrency = workers ? SPREAD_CONCURRENCY : usualConcurrency(arms, suite),
    onProgress,
  }: RunOptions,
): Promise<Gathered & Pick<Collector, "oldestMs">> {
  const runtime = new (workers ? (await import("./workers/spread.ts")).SpreadRuntime : Runtime)(site, suite.services);
  const interrupt = (): void => {
    const stop = interrupted("Stopped. Finished trials are saved; run it again to go on.");
    runtime.cancel(stop);
    suite.bench?.cancel(stop);
  };
  signal?.addEventListener("abort", interrupt);
  if (signal?.aborted) interrupt();
  if (suite.bench) suite.bench.budget = budget;
  try {
    await requireControls(suite, concurrency);
    const collector = new Collector({ suite, store: site.store, runtime, concurrency, budget, now, onProgress });
    return { ...(await gather(collector, arms, cases, plan, policy)), oldestMs: collector.oldestMs };
  } finally {
    signal?.removeEventListener("abort", interrupt);
    await runtime.close();
  }
}

/** A local engine batches what waits for it. A hosted model or judge would only be sent more at once. */
function usualConcurrency(arms: readonly Arm[], { bench }: Suite): number {
  const judges = [...(bench?.judges.values() ?? [])].map(({ model }) => model.identity);
  const users = [...arms.map(({ registered }) => registered.bundle), ...judges];
  return users.every(({ model }) => model?.provider === "llama") ? LOCAL_CONCURRENCY : DEFAULT_CONCURRENCY;
}

function named({ registered, shelf }: Arm, summary: ArmSummary): VerdictRecord["candidate"] {
  const { version, digest, bundle } = registered;
  return { version, digest, source: sourceOf(bundle), subject: shelf.subject, ...summary };
}
