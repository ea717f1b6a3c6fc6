import { Fault } from "./model.ts";

/** Tells a call to give up. An AbortSignal costs a tenth of a quick call, so one is made only if it is asked for. */
export class Stop {
  readonly #listeners: ((reason: unknown) => void)[] = [];
  #stopped: { reason: unknown } | undefined;

  static from(signal: AbortSignal): Stop {
    const stop = new Stop();
    if (signal.aborted) stop.trigger(signal.reason);
    else signal.addEventListener("abort", () => stop.trigger(signal.reason));
    return stop;
  }

  get signal(): AbortSignal {
    const controller = new AbortController();
    this.onStop((reason) => controller.abort(reason));
    return controller.signal;
  }

  onStop(listener: (reason: unknown) => void): void {
    if (this.#stopped) listener(this.#stopped.reason);
    else this.#listeners.push(listener);
  }

  trigger(reason: unknown): void {
    this.#stopped ??= { reason };
    for (const listener of this.#listeners.splice(0)) listener(reason);
  }
}

const RUNNING = new WeakMap<AbortSignal, Set<Stop>>();

/** The calls that a signal would cancel. They share one listener. */
function runningUnder(cancelled: AbortSignal): Set<Stop> {
  const known = RUNNING.get(cancelled);
  if (known) return known;
  const running = new Set<Stop>();
  RUNNING.set(cancelled, running);
  cancelled.addEventListener("abort", () => {
    for (const stop of running) stop.trigger(cancelled.reason);
  });
  return running;
}

/** One trial's time. It runs only during `time`, so queues and retries count as neither latency nor time-out. */
export interface Stopwatch {
  elapsedMs: number;
  /** Aborts when the whole command is stopped. */
  readonly cancelled: AbortSignal;
  /** Rejects with a `timeout` fault when the trial's time is up, whether or not `work` heeds `stop`. */
  time<T>(work: (stop: Stop) => Promise<T>): Promise<T>;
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

  async function time<T>(work: (stop: Stop) => Promise<T>): Promise<T> {
    cancelled.throwIfAborted();
    const [running, started] = [runningUnder(cancelled), performance.now()];
    const stop = new Stop();
    const timer = setTimeout(() => stop.trigger(timeout()), Math.max(1, Math.ceil(limitMs - stopwatch.elapsedMs)));
    running.add(stop);
    try {
      return await new Promise<T>((resolve, reject) => {
        stop.onStop(reject);
        work(stop).then(resolve, reject);
      });
    } finally {
      clearTimeout(timer);
      running.delete(stop);
      stopwatch.elapsedMs += performance.now() - started;
    }
  }
  return stopwatch;
}
