import { existsSync, readFileSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import * as z from "zod";
import { parse } from "../../registry/parse.ts";
import type { Environment } from "../secrets.ts";

export const LIBRARY_VERSION = "3.22.3";

const DEFAULT_PARALLEL = 16;
/** Trials to keep in flight on local models: enough to fill a batch for each of two, or to refill one at once. */
export const LOCAL_CONCURRENCY = 2 * DEFAULT_PARALLEL;
const CPU_QUOTA = "/sys/fs/cgroup/cpu.max";

const Count = z.coerce.number().int().min(1);
const Variables = z.object({
  GATE_LLAMA_THREADS: Count.max(1024).optional(),
  GATE_LLAMA_PARALLEL: Count.max(64).default(DEFAULT_PARALLEL),
  GATE_LLAMA_MEMORY_MB: Count.optional(),
  GATE_LLAMA_GPU: z.enum(["auto", "off", "metal", "cuda", "vulkan"]).default("auto"),
});

/** How this machine runs models. It is no part of a bundle. */
export interface Tuning {
  threads: number | undefined;
  parallel: number;
  memoryBytes: number | undefined;
  gpu: z.infer<typeof Variables>["GATE_LLAMA_GPU"];
}

export function tuningOf(env: Environment): Tuning {
  const given = Object.keys(Variables.shape).map((name) => [name, env[name] || undefined]);
  const set = parse(Variables, Object.fromEntries(given), "the environment");
  return {
    threads: set.GATE_LLAMA_THREADS,
    parallel: set.GATE_LLAMA_PARALLEL,
    memoryBytes: set.GATE_LLAMA_MEMORY_MB && set.GATE_LLAMA_MEMORY_MB * 1e6,
    gpu: set.GATE_LLAMA_GPU,
  };
}

/** llama.cpp's threads spin while they wait, so one more than a container may run makes it many times slower. */
export function usableCores(): number {
  const [quota, period] = existsSync(CPU_QUOTA) ? readFileSync(CPU_QUOTA, "utf8").split(" ").map(Number) : [];
  return Math.min(availableParallelism(), quota && period ? Math.max(1, Math.floor(quota / period)) : Infinity);
}

export function usableRamBytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}

/** What changes a local model's tokens and times without being in its bundle. Trials are kept apart by it. */
export function engineIdentity(env: Environment): string {
  const { gpu, threads = usableCores() } = tuningOf(env);
  return [LIBRARY_VERSION, process.platform, process.arch, cpus()[0]?.model, gpu, threads].join(" ");
}
