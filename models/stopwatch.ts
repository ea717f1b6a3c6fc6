import { Fault } from "./model.ts";

/** One trial's time. It runs only during `time`, so queues and retries count as neither latency nor time-out. */
export interface Stopwatch {
  elapsedMs: number;
  /** Aborts when the whole command is stopped. */
  readonly cancelled: AbortSignal;
  /** Rejects with a `timeout` fault when the trial's time is up, whether or not `work` heeds its signal. */
  time<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T>;
  /** Adds time that was measured elsewhere. Throws a `timeout` fault when the trial's time is up. */
  charge(elapsedMs: number): void;
}

export function createStopwatch(limitMs: number, cancelled: AbortSignal): Stopwatch {
  const stopwatch: Stopwatch = { elapsedMs: 0, cancelled, time, charge };
  const timeout = (): Fault => new Fault("timeout", `no answer within ${limitMs} ms`);

  function charge(elapsedMs: number): void {
    cancelled.throwIfAborted();
    stopwatch.elapsedMs += elapsedMs;
    if (stopwatch.elapsedMs > limitMs) throw timeout();
  }

  async function time<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    cancelled.throwIfAborted();
    const controller = new AbortController();
    const started = performance.now();
    let timer: NodeJS.Timeout | undefined;
    let cancel = (): void => {};
    try {
      return await new Promise<T>((resolve, reject) => {
        const stop = (reason: unknown): void => {
          reject(reason);
          controller.abort(reason);
        };
        const timeUp = (): void => stop(timeout());
        timer = setTimeout(timeUp, Math.max(1, Math.ceil(limitMs - stopwatch.elapsedMs)));
        cancel = () => stop(cancelled.reason);
        cancelled.addEventListener("abort", cancel);
        work(controller.signal).then(resolve, reject);
      });
    } finally {
      clearTimeout(timer);
      cancelled.removeEventListener("abort", cancel);
      stopwatch.elapsedMs += performance.now() - started;
    }
  }
  return stopwatch;
}
