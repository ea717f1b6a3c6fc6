import type { Code } from "../../registry/code.ts";
import { badInput, messageOf } from "../../registry/errors.ts";
import { type ExportName, loadExports } from "./exports.ts";
import { type CodeCache, unpack } from "./unpack.ts";

const TIMEOUT_MS = 60_000;

/** A function from stored code, run inside gate. That suits small, pure code that is called very often. */
export async function loadFunction(
  cache: CodeCache,
  code: Code,
  name: ExportName,
): Promise<(...args: unknown[]) => Promise<unknown>> {
  const { entry } = await unpack(cache, code, [name.module]);
  try {
    const call = (await loadExports(entry))(name);
    return async (...args) => {
      const result = call(...args);
      return result instanceof Promise ? withinTime(result) : result;
    };
  } catch (error) {
    throw badInput("invalid_module", `${name.module} cannot be loaded: ${messageOf(error)}`, error);
  }
}

function withinTime(result: Promise<unknown>): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`no result within ${TIMEOUT_MS / 1000} s`)), TIMEOUT_MS);
    result.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
