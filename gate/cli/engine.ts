import { setFlagsFromString } from "node:v8";

/** From here on, memory matters more than the time that keeping it small takes. */
const MANY_TRIALS = 50_000;

/**
 * Sets V8 up for an evaluation. Only the CLI may: the library shares its process. Call it once the code has loaded,
 * since V8 compiles Node's own modules afresh after a flag has changed.
 */
export function tuneEngine(trials: number): void {
  // Optimising undici's HTTP parser takes more time and memory than it ever gives back.
  setFlagsFromString("--wasm-tiering-budget=2000000000");
  // Left alone, the heap grows to four times what is in use before it is collected.
  setFlagsFromString("--heap-growing-percent=50");
  // This also gives back pages that are mostly empty.
  if (trials >= MANY_TRIALS) setFlagsFromString("--heap-growing-percent=15 --optimize-for-size");
}
