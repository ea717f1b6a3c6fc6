import { randomUUID } from "node:crypto";
import type { Input } from "../agent/input.ts";
import type { Trace } from "../agent/trace.ts";
import { scoreTrace } from "../evals/checks/score.ts";
import { missingTrial, type TrialScore } from "../evals/verdict/evidence.ts";
import { messageOf } from "../registry/errors.ts";
import type { Fields } from "../registry/fields.ts";
import { DAY_MS } from "../registry/time.ts";
import { type RunRecord, stateOf } from "./journal.ts";
import { Arm, readingOf, type Uncounted } from "./observation.ts";
import type { Recorder } from "./recorder.ts";
import type { LiveSite } from "./site.ts";
import type { Route, View } from "./view.ts";

/** One bundle's run on a request. `trace` is undefined when no answer arrived. */
export interface Attempt {
  input: Input | undefined;
  trace: Trace | undefined;
}

/** A request that has been answered. */
export interface Exchange extends Attempt {
  view: View;
  route: Route;
  fields: Fields;
  startedMs: number;
}

/** A run's id says what it was evidence of, so that feedback needs no look-up, on any gateway. */
export function newRunId({ evidence }: Route): string {
  const nonce = randomUUID().replaceAll("-", "");
  return evidence ? `run_${nonce}_${evidence.phase.generation}_${evidence.arm}_${evidence.key}` : `run_${nonce}`;
}

const RUN_ID = /^run_([0-9a-f]{32})(?:_(\d{1,15})_(control|candidate)_([0-9a-f]{16}))?$/;

export function isRunId(id: string): boolean {
  return RUN_ID.test(id);
}

/** Turns answered requests into observations, and keeps their text where the project says so. */
export class Observer {
  readonly #site: LiveSite;
  readonly #recorder: Recorder;

  constructor(site: LiveSite, recorder: Recorder) {
    [this.#site, this.#recorder] = [site, recorder];
  }

  async record(exchange: Exchange, shadow?: Attempt): Promise<void> {
    const { view, route, trace } = exchange;
    const { evidence, uncounted } = route;
    const keepsText = this.#site.live.keepTextDays > 0;
    if (uncounted) this.leaveOut(view, uncounted);
    if (!evidence && !keepsText) return;
    const scored = await this.#score(exchange, exchange);
    if (keepsText) this.#keep(exchange, scored);
    if (!evidence || (evidence.phase.stage === "shadow" && !shadow)) return;

    const { phase, arm, key } = evidence;
    const own = readingOf(phase.gauge, arm, trace, scored);
    // A run that waits for a person has not shown that it goes well, though it may have shown that it does not.
    if (!shadow && trace?.outcome === "held" && !own.failed && !own.never) return this.leaveOut(view, "held");
    const candidate = shadow && readingOf(phase.gauge, "candidate", shadow.trace, await this.#score(exchange, shadow));
    const pair = shadow && { candidate, agreed: trace !== undefined && trace.output === shadow.trace?.output };
    this.#recorder.observe(phase.generation, { kind: "run", at: this.#site.now().getTime(), key, [arm]: own, ...pair });
  }

  leaveOut({ phase }: View, why: Uncounted): void {
    if (phase) this.#recorder.observe(phase.generation, { kind: "uncounted", at: this.#site.now().getTime(), why });
  }

  /** False when the run is no evidence for what is being judged now. */
  feedback({ phase }: View, id: string, good: boolean): boolean {
    const [, run = "", generation, arm, key = ""] = RUN_ID.exec(id) ?? [];
    if (phase?.generation !== Number(generation) || phase.stage === "shadow") return false;
    this.#recorder.observe(phase.generation, {
      kind: "feedback",
      at: this.#site.now().getTime(),
      key,
      arm: Arm.parse(arm),
      run,
      good,
    });
    return true;
  }

  async #score({ view, fields }: Exchange, { trace, input }: Attempt): Promise<TrialScore | undefined> {
    if (!trace || !input) return undefined;
    const scorers = (await view.checks)?.(fields);
    if (!scorers) return missingTrial("check", "the checks could not be loaded");
    if (scorers.length === 0) return undefined;
    const scored = await scoreTrace(Object.assign({ input: () => input }, trace), scorers).catch((error: unknown) =>
      missingTrial("check", messageOf(error)),
    );
    // Checks that found no claim to examine say nothing, for or against.
    return scored.score === undefined && scored.unmeasured?.length === scorers.length ? undefined : scored;
  }

  #keep({ view, route, input, trace, startedMs }: Exchange, scored: TrialScore | undefined): void {
    const { keep, keepTextDays } = this.#site.live;
    const why = scored?.why ?? trace?.fault?.message;
    if (!input || !trace || stateOf(trace) !== "finished" || (why === undefined && keep === "failures")) return;
    const failures =
      why === undefined
        ? undefined
        : { labels: [...(scored?.labels ?? (trace.fault ? [trace.fault.label] : []))], why };
    const { digest: bundle, version } = route.served;
    const startedAt = new Date(startedMs).toISOString();
    const record: RunRecord = {
      state: "finished",
      bundle,
      version,
      generation: view.generation,
      startedAt,
      input,
      untilMs: startedMs,
      trace,
      failures,
    };
    this.#recorder.keep({
      id: trace.id,
      state: "finished",
      expiresMs: Math.round(startedMs + keepTextDays * DAY_MS),
      body: JSON.stringify(record),
    });
  }
}
