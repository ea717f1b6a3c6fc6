import { createContext, Script } from "node:vm";
import { badInput } from "./errors.ts";
import { clip } from "./wording.ts";

const LIMIT_MS = 1000;
/** Steps that any machine takes in well under the limit. */
const SURELY_QUICK = 2e7;

/** Runs work that matches `regex` against a text of this length, and refuses it if it takes too long. */
export type RegexTimer = <T>(length: number, work: () => T) => T;

/**
 * A timer costs more than most matches do, so it is used only when backtracking could be long: each open-ended
 * repeat multiplies the worst case by the text's length, each choice doubles it, and a repeated group has no bound.
 */
export function regexTimer({ source }: RegExp): RegexTimer {
  const shape = source.replace(/\\k<|\\[1-9]/g, ")*").replace(/\\.|\[(?:\\.|[^\]\\])*\]|\(\?/gs, "x");
  const repeats = /\)[*+{]/.test(shape) ? Number.POSITIVE_INFINITY : (shape.match(/[*+{]/g)?.length ?? 0);
  const choices = 2 ** (shape.match(/[?|]/g)?.length ?? 0);
  return (length, work) =>
    choices * (length + 2) ** (repeats + 1) <= SURELY_QUICK ? work() : withinRegexTime(`/${source}/`, work);
}

export function timedTest(regex: RegExp): (text: string) => boolean {
  let timed: RegexTimer | undefined;
  return (text) => {
    timed ??= regexTimer(regex);
    return timed(text.length, () => regex.test(text));
  };
}

const CALL = new Script("work()");
const SANDBOX: { work?: () => unknown } = {};

/** Only a script run by `vm` can be stopped in the middle of a match. */
export function withinRegexTime<T>(what: string, work: () => T): T {
  let result: { value: T } | undefined;
  SANDBOX.work = () => {
    result = { value: work() };
  };
  try {
    CALL.runInContext(createContext(SANDBOX), { timeout: LIMIT_MS });
  } catch (error) {
    if (Reflect.get(Object(error), "code") !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
  }
  if (result) return result.value;
  throw badInput(
    "regex_too_slow",
    `${clip(what, 100)} took over ${LIMIT_MS / 1000} s on one text. Remove its nested or adjacent repeats.`,
  );
}
