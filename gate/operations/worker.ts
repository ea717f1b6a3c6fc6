import { Concurrency, DEFAULT_CONCURRENCY } from "../../evals/in-parallel.ts";
import { parse } from "../../registry/parse.ts";
import type { Workspace } from "../workspace.ts";

export interface WorkerOptions {
  concurrency?: number | undefined;
  /** It works until this aborts, and then finishes the trials in hand. */
  signal: AbortSignal;
  onReady?: (() => void) | undefined;
}

export async function worker(
  workspace: Workspace,
  { concurrency = DEFAULT_CONCURRENCY, signal, onReady = () => {} }: WorkerOptions,
): Promise<{ trials: number }> {
  parse(Concurrency, concurrency, "concurrency");
  return {
    trials: await (await import("../../evals/workers/worker.ts")).work(workspace, concurrency, signal, onReady),
  };
}
