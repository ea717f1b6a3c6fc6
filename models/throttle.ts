/** How fast one endpoint may be called. It halves its concurrency at a rate limit, and regains it slowly. */
export class Throttle {
  #limit = Number.POSITIVE_INFINITY;
  #running = 0;
  #pausedUntil = 0;
  #timer: NodeJS.Timeout | undefined;
  readonly #waiting: (() => void)[] = [];

  /** A retry goes to the front, so that no call is turned away again and again. */
  enter(isRetry: boolean): Promise<void> | undefined {
    if (this.#waiting.length === 0 && this.#hasRoom()) {
      this.#running += 1;
      return undefined;
    }
    return new Promise((resolve) => this.#waiting[isRetry ? "unshift" : "push"](resolve));
  }

  leave(): void {
    this.#running -= 1;
    this.#admit();
  }

  speedUp(): void {
    this.#limit += 1 / this.#limit;
  }

  slowDown(pauseMs: number): void {
    // The calls that were in flight together are refused together, and count as one signal.
    if (!this.#timer) this.#limit = Math.max(1, Math.floor(this.#running / 2));
    this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + pauseMs);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#resume(), Math.ceil(this.#pausedUntil - performance.now()) + 1);
  }

  /** Lets every waiting call through, to find that it was cancelled. */
  open(): void {
    this.#limit = Number.POSITIVE_INFINITY;
    this.#resume();
  }

  #resume(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#admit();
  }

  #hasRoom(): boolean {
    return !this.#timer && this.#running + 1 <= this.#limit;
  }

  #admit(): void {
    while (this.#waiting.length > 0 && this.#hasRoom()) {
      this.#running += 1;
      this.#waiting.shift()?.();
    }
  }
}
