import { randomInt } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import type { Request } from "../agent/input.ts";
import type { Setting } from "../agent/run.ts";
import { Runtime } from "../agent/runtime.ts";
import { stepsOf, type Trace } from "../agent/trace.ts";
import { ProviderError } from "../models/model.ts";
import { GateError, messageOf, outOfReach } from "../registry/errors.ts";
import { DAY_MS } from "../registry/time.ts";
import { Journal } from "./journal.ts";
import { type Attempt, type Exchange, newRunId, type Observer } from "./observer.ts";
import type { LiveSite } from "./site.ts";
import type { Route, Served, View } from "./view.ts";

/** A user is waiting, so a rate limit is not waited out for as long as in an evaluation. */
const PATIENCE_MS = 20_000;
/** Shadow runs that may wait, for each that may run. */
const SHADOW_BACKLOG = 4;

export interface LiveRequest extends Pick<Setting, "onText" | "maxTokens"> {
  /** What filters and checks see. */
  fields: Request["fields"];
  /** The request as one bundle needs it. Bundles may name their fields differently. */
  requestFor(served: Served): Request;
  /** Told the run's id before any of its text. */
  onStart?(id: string, served: Served): void;
  /** Whether to wait for a free shadow slot, as a replay can. A user's request never does. */
  isPatient?: boolean;
}

export interface Answer {
  id: string;
  served: Served;
  trace: Trace;
}

/** Runs live requests, and their shadows after them. */
export class Router {
  readonly runtime: Runtime;
  /** Apart from the live one, so that the two share no connection, process or rate limit. */
  readonly #shadows: Runtime;
  readonly #site: LiveSite;
  readonly #observer: Observer;
  readonly #inShadow: LimitFunction;
  readonly #afterwards = new Set<Promise<void>>();

  constructor(site: LiveSite, observer: Observer) {
    [this.#site, this.#observer] = [site, observer];
    [this.runtime, this.#shadows] = [new Runtime(site, [], PATIENCE_MS), new Runtime(site, [], PATIENCE_MS)];
    this.#inShadow = pLimit(site.live.shadowConcurrency);
  }

  async run(view: View, route: Route, request: LiveRequest): Promise<Answer> {
    const { served, evidence } = route;
    const [id, startedMs] = [newRunId(route), this.#site.now().getTime()];
    const exchange: Exchange = { view, route, fields: request.fields, startedMs, input: undefined, trace: undefined };
    try {
      exchange.input = served.reader.read(request.requestFor(served));
    } catch (error) {
      // A request that the active bundle could read is not at fault, and its failure is the candidate's.
      if (served === view.candidate && view.active?.reader.read(request.requestFor(view.active)))
        this.#follow(exchange, request);
      throw error;
    }
    try {
      const step = evidence?.arm === "candidate" ? evidence.phase.step : undefined;
      const holdWrites = step?.stage === "canary" ? step.holdWrites : undefined;
      const startedAt = new Date(startedMs).toISOString();
      const head = {
        bundle: served.digest,
        version: served.version,
        generation: view.generation,
        startedAt,
        input: exchange.input,
        holdWrites,
      };
      const { keep, keepTextDays } = this.#site.live;
      const journal = new Journal(this.#site, id, head, 0, keep === "all" ? keepTextDays * DAY_MS : 0);
      const setting = { seed: randomInt(2 ** 28), holdWrites, onText: request.onText, maxTokens: request.maxTokens };
      request.onStart?.(id, served);
      exchange.trace = await journal.run(await this.runtime.open(served, "live"), exchange.input, setting);
      return { id, served, trace: exchange.trace };
    } catch (error) {
      throw asOutage(error);
    } finally {
      const followed = this.#follow(exchange, request);
      if (request.isPatient) await followed;
    }
  }

  /** Waits for the shadows and the scoring of the requests so far. */
  async drain(): Promise<void> {
    while (this.#afterwards.size > 0) await Promise.all(this.#afterwards);
  }

  async close(): Promise<void> {
    await Promise.all([this.runtime.close(), this.#shadows.close()]);
    await this.drain();
  }

  /** Everything here happens after the reply has gone, and cannot fail it. */
  #follow(exchange: Exchange, request: LiveRequest): Promise<void> | undefined {
    const { route, view } = exchange;
    if (!route.evidence && !route.uncounted && this.#site.live.keepTextDays === 0) return undefined;
    const work = async (): Promise<void> => {
      await nextTurn();
      const { shadow } = route;
      const isBehind = !request.isPatient && this.#inShadow.pendingCount >= SHADOW_BACKLOG * this.#inShadow.concurrency;
      if (shadow && isBehind) this.#observer.leaveOut(view, "shed");
      const attempt =
        shadow && !isBehind ? await this.#inShadow(() => this.#shadow(shadow, exchange, request)) : undefined;
      if (!this.#shadows.cancelled.aborted) await this.#observer.record(exchange, attempt);
    };
    const done = work()
      .catch((error: unknown) => this.#site.warn(`A request could not be recorded: ${messageOf(error)}`))
      .finally(() => this.#afterwards.delete(done));
    this.#afterwards.add(done);
    return done;
  }

  async #shadow(candidate: Served, { trace: live, route }: Exchange, request: LiveRequest): Promise<Attempt> {
    const attempt: Attempt = { input: undefined, trace: undefined };
    // Where the live run stopped for a person, so does its shadow, and the two are compared as far as they got.
    const decide: Setting["decide"] = () => (live && stepsOf(live, "approval").length > 0 ? "pending" : "undecided");
    try {
      attempt.input = candidate.reader.read(request.requestFor(candidate));
      const setting = { id: newRunId(route), seed: live?.seed ?? 0, live, decide, maxTokens: request.maxTokens };
      attempt.trace = await (await this.#shadows.open(candidate, "shadow")).run(attempt.input, setting);
    } catch (error) {
      // It counts as the candidate's error. One that gate can name is worth a person's attention too.
      if (!(error instanceof ProviderError) && !this.#shadows.cancelled.aborted)
        this.#site.warn(`The shadow could not run: ${messageOf(error)}`);
    }
    return attempt;
  }
}

/** The request was sound, so whatever stopped it is not the caller's to mend. */
function asOutage(error: unknown): unknown {
  if (error instanceof ProviderError)
    return outOfReach(error.kind === "rateLimited" ? "rate_limited" : "provider_failed", error.message, error);
  return error instanceof GateError && error.blame === "input" ? outOfReach(error.code, error.message, error) : error;
}
