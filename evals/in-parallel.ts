import * as z from "zod";

export const Concurrency = z.int().min(1).max(1024);
export const DEFAULT_CONCURRENCY = 8;

/** Works through `items` in order, `width` at a time. After a failure nothing more starts, and the rest is waited for. */
export async function inParallel<T>(
  items: readonly T[] | AsyncGenerator<T>,
  width: number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  const queue = "length" in items ? items.values() : items;
  const failures: unknown[] = [];
  const fail = (error: unknown): number => failures.push(error);
  const worker = async (): Promise<void> => {
    for await (const item of queue) {
      if (failures.length > 0) return;
      await work(item).catch(fail);
    }
  };
  const workers = "length" in items ? Math.min(width, items.length) : width;
  await Promise.all(Array.from({ length: workers }, () => worker().catch(fail)));
  if (failures.length > 0) throw failures[0];
}
