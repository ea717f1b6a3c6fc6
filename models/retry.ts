import { setTimeout as sleep } from "node:timers/promises";
import { outOfReach } from "../registry/errors.ts";
import { ProviderError } from "./model.ts";
import type { Stopwatch } from "./stopwatch.ts";
import { Throttle } from "./throttle.ts";

const ATTEMPTS = 4;
const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 20_000;
/** How long one call may wait out rate limits. */
const DEADLINE_MS = 180_000;
/** After this many calls in a row have used up their attempts, an endpoint is taken to be down. */
const DOWN_AFTER = 8;

/** Makes one call under gate's one retry policy. It rejects with a GateError when no later call could work either. */
export type Retrier = <T>(stopwatch: Stopwatch, call: () => Promise<T>) => Promise<T>;

/** One for each endpoint, shared by every bundle that calls it. */
export function createRetrier(cancelled: AbortSignal, deadlineMs = DEADLINE_MS): Retrier {
  const throttle = new Throttle();
  cancelled.addEventListener("abort", () => throttle.open(), { once: true });
  let givenUp = 0;
  let lastAnswerMs = Number.NEGATIVE_INFINITY;

  return async (stopwatch, call) => {
    const elapsedBefore = stopwatch.elapsedMs;
    let firstFailureMs: number | undefined;
    let [failures, refusals] = [0, 0];
    for (;;) {
      await throttle.enter(firstFailureMs !== undefined);
      let backoffMs = 0;
      try {
        const answer = await call();
        [givenUp, lastAnswerMs] = [0, performance.now()];
        throttle.speedUp();
        return answer;
      } catch (error) {
        if (!(error instanceof ProviderError) || error.kind === "rejected") throw error;
        if (error.kind === "denied") throw outOfReach("provider_denied", error.message);
        stopwatch.elapsedMs = elapsedBefore;
        firstFailureMs ??= performance.now();
        const isRateLimit = error.kind === "rateLimited";
        const tries = isRateLimit ? ++refusals : ++failures;
        const waitMs = Math.max(error.retryAfterMs ?? backoff(tries), tries * 10);

        if (performance.now() + waitMs - firstFailureMs > deadlineMs) {
          if (lastAnswerMs > firstFailureMs) throw error;
          throw outOfReach("provider_unavailable", `${error.message} The wait would pass ${deadlineMs / 1000} s.`);
        }
        // While an endpoint is down each call gets one attempt. Stopping instead would let a few bad cases end every run.
        if (!isRateLimit && (failures >= ATTEMPTS || givenUp >= DOWN_AFTER)) {
          givenUp += 1;
          const isDown = error.kind === "unreachable" && givenUp >= DOWN_AFTER;
          throw isDown ? outOfReach("provider_unavailable", error.message) : error;
        }
        if (isRateLimit && !cancelled.aborted) throttle.slowDown(waitMs);
        else backoffMs = waitMs;
      } finally {
        throttle.leave();
      }
      if (backoffMs > 0) await sleep(backoffMs, undefined, { signal: stopwatch.cancelled });
    }
  };
}

function backoff(tries: number): number {
  return Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (tries - 1)) * (0.5 + Math.random() / 2);
}
