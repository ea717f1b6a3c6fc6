import * as z from "zod";

export const Concurrency = z.int().min(1).max(1024);
export const DEFAULT_CONCURRENCY = 8;

/** Works through `items` in order, `width` at a time. After a failure nothing more starts, and the rest is waited for. */
export async function inParallel<T>(
  items: readonly T[],
  width: number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  const queue = items.values();
  const failures: unknown[] = [];
  const worker = async (): Promise<void> => {
    for (const item of queue) {
      if (failures.length > 0) return;
      await work(item).catch((error: unknown) => failures.push(error));
    }
  };
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, worker));
  if (failures.length > 0) throw failures[0];
}
