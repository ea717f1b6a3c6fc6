import * as z from "zod";
import { type Evaluation, evaluateBundles, forecastBundles, type RunOptions } from "../../evals/evaluate.ts";
import { Concurrency } from "../../evals/in-parallel.ts";
import { Repeats } from "../../evals/policy.ts";
import type { VerdictRecord } from "../../evals/record.ts";
import { eventOf } from "../../evals/record.ts";
import { Budget } from "../../evals/runner/budget.ts";
import type { Forecast } from "../../evals/runner/forecast.ts";
import { sum } from "../../evals/stats/paired.ts";
import type { Suite } from "../../evals/suite/suite.ts";
import type { Registered } from "../../registry/bundle.ts";
import { jsonObject } from "../../registry/digest.ts";
import type { Decision } from "../../registry/events.ts";
import { appendRetrying } from "../../registry/ledger.ts";
import { parse } from "../../registry/parse.ts";
import { abbreviate } from "../../registry/wording.ts";
import { type Release, versionOf } from "../../stages/release.ts";
import { findRef, resolveRef } from "../refs.ts";
import { readRelease, type Workspace } from "../workspace.ts";
import { asArgument } from "./argument.ts";
import { withSuite } from "./suite.ts";

export interface EvaluateOptions extends RunOptions {
  /** A ref. The default is `active`. */
  baseline?: string | undefined;
  /** Writes the judges' decisions to their files. */
  record?: boolean | undefined;
}

export interface DryRunResult extends Forecast {
  dryRun: true;
  baseline: string | null;
  candidate: string;
  calls: 0;
  notes: string[];
  next: string;
}

export interface EvaluateResult extends VerdictRecord {
  /** The verdict's digest, which `show` takes. */
  id: string;
  /** Model calls that this command made. */
  calls: number;
  /** Those of them that went to judges. */
  judgeCalls: number;
  /** Set when provider failures left the verdict open. Running again fills the gaps. */
  error?: { code: string; message: string };
  next: string;
}

const Numbers = z.object({
  concurrency: Concurrency.optional(),
  repeats: Repeats.optional(),
  maxCost: z.number().nonnegative().optional(),
  maxCalls: z.int().nonnegative().optional(),
});

export interface EvaluateManyResult {
  /** The worst of them: it is a pass only if every candidate passes. */
  verdict: Decision;
  results: EvaluateResult[];
  calls: number;
  error?: { code: string; message: string };
  next: string;
}

export function evaluate(workspace: Workspace, ref: string, options: EvaluateOptions = {}): Promise<EvaluateResult> {
  return withSuite(workspace, async (suite) =>
    evaluatePair(workspace, suite, await resolvePair(workspace, ref, options), options, new Budget(options)),
  );
}

/** What `evaluate` would take and what it could see. It makes no call, and records no verdict. */
export function dryRun(workspace: Workspace, ref: string, options: EvaluateOptions = {}): Promise<DryRunResult> {
  return withSuite(workspace, async (suite) => {
    const pair = await resolvePair(workspace, ref, options);
    const found = await forecastBundles(evaluationOf(workspace, suite, pair, new Budget()), options);
    const flags = `${options.repeats ? ` --repeats ${options.repeats}` : ""}${subsetFlag(options.subset)}`;
    const versions = { baseline: pair.baseline?.version ?? null, candidate: pair.candidate.version };
    return { dryRun: true, ...versions, ...found, calls: 0, next: `${sameAgain(pair)}${flags}` };
  });
}

/** Each candidate gets a verdict of its own, against a baseline that is run once. */
export function evaluateMany(
  workspace: Workspace,
  refs: string[],
  options: EvaluateOptions = {},
): Promise<EvaluateManyResult> {
  parse(z.array(z.string()).min(1), refs, "the candidates");
  return withSuite(workspace, async (suite) => {
    const [pairs, results]: [Pair[], EvaluateResult[]] = [[], []];
    for (const ref of refs) pairs.push(await resolvePair(workspace, ref, options));
    const budget = new Budget(options);
    for (const pair of pairs) results.push(await evaluatePair(workspace, suite, pair, options, budget));
    const first = (verdict: Decision): EvaluateResult | undefined =>
      results.find((result) => result.verdict === verdict);
    const worst = first("block") ?? first("inconclusive");
    const error = first("block") ? undefined : results.find((result) => result.error)?.error;
    const next = (first("pass") ?? worst)?.next ?? "gate status";
    return {
      verdict: worst?.verdict ?? "pass",
      results,
      calls: sum(results.map(({ calls }) => calls)),
      ...(error && { error }),
      next,
    };
  });
}

interface Pair {
  baseline: Registered | undefined;
  candidate: Registered;
}

async function resolvePair(workspace: Workspace, ref: string, options: EvaluateOptions): Promise<Pair> {
  parse(Numbers, options, "evaluate");
  return {
    baseline: await findRef(workspace, options.baseline ?? "active", ref),
    candidate: await resolveRef(workspace, ref),
  };
}

function evaluationOf(workspace: Workspace, suite: Suite, pair: Pair, budget: Budget): Evaluation {
  return { ...pair, suite, policy: workspace.project.policy, site: workspace, budget, now: workspace.now };
}

async function evaluatePair(
  workspace: Workspace,
  suite: Suite,
  pair: Pair,
  options: EvaluateOptions,
  budget: Budget,
): Promise<EvaluateResult> {
  const { store, ledger } = workspace;
  if (options.record) suite.bench?.requireFiles();
  const { record, never, objects, ...calls } = await evaluateBundles(
    evaluationOf(workspace, suite, pair, budget),
    options,
  );
  if (options.record) await suite.bench?.record();
  const release = await readRelease(workspace);
  record.notes.push(...contextNotes(record, release, options.baseline ?? "active"));

  const revision = /^git:([^:]*)/.exec(options.baseline ?? "")?.[1];
  if (revision) record.loosened = await (await import("../loosening.ts")).loosenedSince(workspace, suite, revision);

  const stored = jsonObject(record);
  await store.putObjects([...objects, stored]);
  await appendRetrying(ledger, () => ({ event: eventOf(stored.digest, record, never) }));

  const outage = record.reasons.find(({ code }) => code === "provider_failed");
  const next =
    outage || record.reasons.some(({ code }) => code === "capped")
      ? `${sameAgain(record)}${subsetFlag(options.subset)}`
      : nextStep(record, stored.digest, release);
  return { ...record, id: stored.digest, ...calls, ...(outage && { error: outage }), next };
}

function aloneNotes({ candidate, suite, policy }: VerdictRecord, release: Release, baselineRef: string): string[] {
  const reason = baselineRef === "active" ? "Nothing is active" : `The bundle's file does not exist at ${baselineRef}`;
  const notes = [`${reason}, so ${candidate.version} was judged alone.`];
  const paired = release.verdicts.findLast((verdict) => verdict.bundle === candidate.digest && verdict.baseline);
  if (paired?.baseline && paired.decision === "block" && paired.suite === suite && paired.policy === policy) {
    const against = versionOf(release, paired.baseline).version;
    notes.push(`${candidate.version} was blocked against ${against}: gate show ${abbreviate(paired.verdict)}.`);
  }
  return notes;
}

function contextNotes(record: VerdictRecord, release: Release, baselineRef: string): string[] {
  const notes = record.baseline ? [] : aloneNotes(record, release, baselineRef);
  if (release.active?.override) {
    const { actor, reason } = release.active.override;
    notes.push(`${versionOf(release, release.active.digest).version} is live by ${actor}'s override: ${reason}`);
  }
  return notes;
}

function subsetFlag(subset: string | undefined): string {
  return subset === undefined ? "" : ` --subset ${asArgument(subset, "<name>")}`;
}

function sameAgain({ candidate, baseline }: Pair | VerdictRecord): string {
  return `gate evaluate ${candidate.version}${baseline ? ` --baseline ${baseline.version}` : ""}`;
}

function nextStep(record: VerdictRecord, id: string, { active }: Release): string {
  const { verdict, candidate, baseline, broken, needs } = record;
  if (record.partial?.subset !== undefined && verdict !== "block") return sameAgain(record);
  if (verdict === "pass") {
    if (active?.digest === candidate.digest) return "gate status";
    if (baseline && !active) return `gate adopt ${baseline.version}`;
    return `gate ${active?.digest === baseline?.digest ? "promote" : "evaluate"} ${candidate.version}`;
  }
  if (needs?.repeats) return `${sameAgain(record)} --repeats ${needs.repeats}`;
  const example = broken.find((item) => asArgument(item.id, ""));
  return `gate show ${abbreviate(id)}${example ? ` --case ${example.id}` : ""}`;
}
