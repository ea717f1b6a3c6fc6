import type { Progress } from "../../evals/runner/collector.ts";

const BAR_WIDTH = 24;
const REDRAW_MS = 100;
const LOG_EVERY_MS = 30_000;

/** A bar on a terminal. In a log, a line now and then, so that CI does not take a long run for a hung one. */
export function progressBar(
  stream: NodeJS.WriteStream,
  unit = "trials",
): { update(progress: Progress): void; clear(): void } {
  const started = performance.now();
  let drawnAt = stream.isTTY ? Number.NEGATIVE_INFINITY : started;
  return {
    update({ done, total }) {
      const now = performance.now();
      if (now - drawnAt < (stream.isTTY ? REDRAW_MS : LOG_EVERY_MS)) return;
      drawnAt = now;
      const seconds = Math.ceil((((now - started) / done) * (total - done)) / 1000);
      const left =
        done === 0 ? "" : `, about ${seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`} left`;
      const bar = "█".repeat(Math.floor((done / total) * BAR_WIDTH)).padEnd(BAR_WIDTH, "░");
      const words = `${done} of ${total} ${unit}${left}`;
      stream.write(stream.isTTY ? `\r${bar} ${words}\x1b[K` : `${words}\n`);
    },
    clear() {
      if (stream.isTTY) stream.write("\r\x1b[K");
    },
  };
}
