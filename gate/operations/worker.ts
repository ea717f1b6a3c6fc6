import * as z from "zod";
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
  { concurrency = 8, signal, onReady = () => {} }: WorkerOptions,
): Promise<{ trials: number }> {
  parse(z.int().min(1).max(1024), concurrency, "concurrency");
  return {
    trials: await (await import("../../evals/workers/worker.ts")).work(workspace, concurrency, signal, onReady),
  };
}
