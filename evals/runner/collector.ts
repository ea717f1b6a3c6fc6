import { randomUUID } from "node:crypto";
import type { Runtime } from "../../agent/runtime.ts";
import { brokeDown, stepsOf, Trace } from "../../agent/trace.ts";
import { ProviderError } from "../../models/model.ts";
import { seedFrom, shortHash } from "../../registry/digest.ts";
import { locate } from "../../registry/errors.ts";
import type { Store } from "../../registry/store/store.ts";
import { auditGuards } from "../checks/guard-audit.ts";
import { scoreTrace } from "../checks/score.ts";
import { inParallel } from "../in-parallel.ts";
import { scriptedDecider } from "../suite/script.ts";
import type { Case, Suite } from "../suite/suite.ts";
import { type CaseEvidence, missingTrial, type TrialScore } from "../verdict/evidence.ts";
import { type Arm, slotOf, type Want } from "./arm.ts";
import type { Budget } from "./budget.ts";
import type { TrialSource } from "./gather.ts";
import { TrialWriter } from "./trial-writer.ts";

export interface Progress {
  done: number;
  total: number;
}

export interface CollectorOptions {
  suite: Suite;
  store: Store;
  runtime: Runtime;
  concurrency: number;
  budget: Budget;
  now(): Date;
  onProgress?: ((progress: Progress) => void) | undefined;
}

const BASELINE_ATTEMPTS = 3;
const READ_BATCH = 200;

/** Fills the evidence with scored trials: from the store where it has them, and by running the bundle where not. */
export class Collector implements TrialSource {
  readonly cases: CaseEvidence[];
  /** By want, so that a trial which lost its slot to another evaluation's is forgotten with its score. */
  readonly #createdMs = new Map<Want, number>();
  readonly #options: CollectorOptions;
  readonly #writer: TrialWriter;
  readonly #progress: Progress = { done: 0, total: 0 };
  readonly #refusalsBefore: number;
  #opened: { item: Case; content: ReturnType<Suite["open"]> } | undefined;

  constructor(options: CollectorOptions) {
    this.#options = options;
    this.#refusalsBefore = options.budget.refusals;
    this.#writer = new TrialWriter(options.store, (error) => options.runtime.cancel(error));
    this.cases = options.suite.cases.map(({ id, class: group, tags, labels, metrics }) => {
      return { id, class: group, tags, labels, metrics, baseline: [], candidate: [] };
    });
  }

  /** When each arm's oldest trial in use was made. */
  get oldestMs(): Map<Arm, number> {
    const oldest = new Map<Arm, number>();
    for (const [{ arm }, ms] of this.#createdMs) oldest.set(arm, Math.min(ms, oldest.get(arm) ?? ms));
    return oldest;
  }

  get isCapped(): boolean {
    return this.#options.budget.refusals > this.#refusalsBefore;
  }

  async collect(wants: readonly Want[], isEnough = (): boolean => false): Promise<void> {
    for (let open = wants; open.length > 0; open = this.#writer.contested.splice(0)) {
      // Stored trials go first: if a check is broken, that shows before anything is paid for.
      await this.#run(await this.#scoreStored(open), isEnough);
    }
  }

  /** Gives the wants that the store cannot meet, in their order. */
  async #scoreStored(wants: readonly Want[]): Promise<Want[]> {
    const [gaps, standIns]: [Want[], Want[]] = [[], []];
    for (let start = 0; start < wants.length; start += READ_BATCH) {
      const batch = wants.slice(start, start + READ_BATCH);
      const found = await readTrials(this.#options.store, batch);
      const held: { want: Want; trace: Trace; createdMs: number }[] = [];
      for (const want of batch) {
        const trial = found.get(want);
        const standIn = want.arm.role === "baseline" && !want.standIn && ({ ...want, standIn: true } as const);
        if (standIn && (trial ? brokeDown(trial.trace) : want.arm.stored.has(slotOf(standIn)))) standIns.push(standIn);
        else if (!trial) gaps.push(want);
        else held.push({ want, ...trial });
      }
      // A judge may have to be asked about each.
      await inParallel(held, this.#options.concurrency, ({ want, trace, createdMs }) =>
        this.#score(want, trace, createdMs),
      );
      this.#options.runtime.cancelled.throwIfAborted();
    }
    return standIns.length > 0 ? gaps.concat(await this.#scoreStored(standIns)) : gaps;
  }

  async #run(wants: readonly Want[], isEnough: () => boolean): Promise<void> {
    const { runtime, concurrency, onProgress } = this.#options;
    if (wants.length === 0 || isEnough()) return;
    // Both bundles open before either is called, so that a missing key costs nothing.
    for (const { registered } of new Set(wants.map(({ arm }) => arm))) await runtime.open(registered, "evaluate");
    this.#progress.total += wants.length;
    onProgress?.({ ...this.#progress });
    await inParallel(wants, concurrency, async (want) => {
      if (runtime.cancelled.aborted || isEnough()) return;
      await this.#runOne(want).catch((error: unknown) => {
        runtime.cancel(locate(error, `${want.item.at}, for ${want.arm.registered.version}`));
      });
      this.#progress.done += 1;
      onProgress?.({ ...this.#progress });
    });
    await this.#writer.flush();
    runtime.cancelled.throwIfAborted();
  }

  async #runOne(want: Want): Promise<void> {
    const { arm, item, series, repeat } = want;
    const { budget } = this.#options;
    const content = this.#open(item);
    const { request } = await content;
    const input = arm.reader.read(request);
    const agent = await this.#options.runtime.open(arm.registered, "evaluate");
    const seed = seedFrom(shortHash(`${item.id} ${series} ${repeat}`));
    for (let attempt = 1; ; attempt++) {
      const refusal = budget.start();
      if (refusal) return this.#record(want, missingTrial("cap", refusal));
      let trace: Trace;
      try {
        trace = await agent.run(input, {
          id: randomUUID(),
          seed,
          mocks: request.mocks,
          approvals: request.approvals,
          decide: scriptedDecider(request),
        });
        const isFree = brokeDown(trace) || arm.registered.bundle.model?.provider === "fixture";
        budget.finish(trace.costUsd ?? (isFree ? 0 : undefined), Math.max(1, stepsOf(trace, "model").length));
      } catch (error) {
        if (!(error instanceof ProviderError)) throw error;
        return this.#record(want, missingTrial("provider", error.message));
      }
      if (arm.role === "candidate" || !brokeDown(trace)) {
        const createdMs = this.#options.now().getTime();
        // A retry is kept apart. In the usual slot it would count for this bundle as a candidate, minus its crashes.
        const kept: Want = attempt > 1 ? { ...want, standIn: true } : want;
        await this.#writer.add(kept, { slot: slotOf(kept), createdMs, body: JSON.stringify(trace) });
        return this.#score(want, trace, createdMs, content);
      }
      // A broken baseline must not make a candidate look good, so its crash is a gap and not a zero.
      if (attempt === BASELINE_ATTEMPTS) {
        return this.#record(want, missingTrial("baseline", `the baseline broke down: ${trace.fault?.message}`));
      }
    }
  }

  /** A case's wants are next to each other, so it is read once for all of them. */
  #open(item: Case): ReturnType<Suite["open"]> {
    if (this.#opened?.item !== item) this.#opened = { item, content: this.#options.suite.open(item) };
    return this.#opened.content;
  }

  async #score(want: Want, trace: Trace, createdMs: number, content = this.#open(want.item)): Promise<void> {
    this.#createdMs.set(want, createdMs);
    const { request, scorers } = await content;
    const observed = { ...trace, input: () => want.arm.reader.read(request) };
    const trial = await scoreTrace(observed, scorers);
    const { guardDuties } = this.#options.suite;
    if (guardDuties && want.arm.role === "candidate") {
      const own = want.arm.registered.bundle.guards?.map(({ name }) => name) ?? [];
      trial.guards = await auditGuards(guardDuties, own, observed, scorers, trial);
    }
    this.#record(want, trial);
  }

  #record({ arm, item, series, repeat }: Want, trial: TrialScore): void {
    const evidence = this.cases[item.index];
    if (!evidence) throw new Error(`case ${item.index} is not in the suite`);
    if (series === "look") evidence.secondLook ??= { baseline: [], candidate: [] };
    const arms = series === "look" && evidence.secondLook ? evidence.secondLook : evidence;
    // An empty array that is assigned to makes room for 17 trials.
    if (repeat === 0 && arms[arm.role].length === 0) arms[arm.role] = [trial];
    else arms[arm.role][repeat] = trial;
  }
}

export async function readTrials(
  store: Store,
  wants: readonly Want[],
): Promise<Map<Want, { trace: Trace; createdMs: number }>> {
  const found = new Map<Want, { trace: Trace; createdMs: number }>();
  for (const arm of new Set(wants.map((want) => want.arm))) {
    const held = wants.filter((want) => want.arm === arm && arm.stored.has(slotOf(want)));
    if (held.length === 0) continue;
    const bySlot = new Map(held.map((want) => [slotOf(want), want]));
    for (const { slot, body, createdMs } of await store.getTrials(arm.shelf, [...bySlot.keys()])) {
      const want = bySlot.get(slot);
      if (want) found.set(want, { trace: Trace.parse(JSON.parse(body)), createdMs });
    }
  }
  return found;
}
