import * as z from "zod";
import { badInput, locate } from "../../registry/errors.ts";
import { toText } from "../../registry/fields.ts";
import type { Row } from "../../registry/files/rows.ts";
import { parse } from "../../registry/parse.ts";
import { quote, suggest } from "../../registry/wording.ts";
import { callChecks } from "./calls.ts";
import type { CheckType, CommonKeys, Observation, Observed, Score, Test, Workshop } from "./check.ts";
import { claimsCheck } from "./claims.ts";
import { conductChecks } from "./conduct.ts";
import { effectsCheck } from "./effects.ts";
import { evidenceChecks } from "./evidence.ts";
import { jsonCheck } from "./json.ts";
import { judgeCheck } from "./judge.ts";
import { moduleCheck } from "./module.ts";
import { numberCheck } from "./number.ts";
import { ordinalCheck } from "./ordinal.ts";
import { compilePick, type Picker } from "./pick.ts";
import { setCheck } from "./set.ts";
import { textChecks } from "./text.ts";
import { compileWhen } from "./when.ts";

const OF_THE_RUN = new Map<string, CheckType>(
  Object.entries({ ...callChecks, effects: effectsCheck, ...conductChecks }),
);
export const CHECK_TYPES = new Map<string, CheckType>([
  ...Object.entries({
    ...textChecks,
    ...evidenceChecks,
    "is-json": jsonCheck,
    number: numberCheck,
    module: moduleCheck,
    judge: judgeCheck,
    claims: claimsCheck,
    set: setCheck,
    ordinal: ordinalCheck,
  }),
  ...OF_THE_RUN,
]);

/** A check as it applies to one case. */
export interface Scorer extends Pick<Test, "blank"> {
  /** Without any `not-`. */
  type: string;
  /** Whether it reads the steps of the run. */
  needsRun: boolean;
  label: string | undefined;
  metric: string | undefined;
  /** Undefined when the run left nothing for this check to look at. */
  score(trace: Observed): Score | Promise<Score> | undefined;
}

export interface Check {
  /** All that decides what it does, for the suite's digest. */
  definition: CommonKeys & { content: unknown };
  /** Undefined when its `when` leaves the case out. Throws when the case cannot be checked. */
  scorerFor(row: Row): Scorer | undefined;
}

export async function compileCheck(
  written: unknown,
  where: string,
  workshop: Workshop,
  pinned?: unknown,
): Promise<Check> {
  const { type } = parse(z.object({ type: z.string() }), written, where);
  const negated = type.startsWith("not-");
  const name = negated ? type.slice(4) : type;
  const checkType = CHECK_TYPES.get(name);
  if (!checkType) {
    const known = [...CHECK_TYPES.keys()].map((name) => (/^not/i.test(type) ? `not-${name}` : name));
    throw badInput("invalid_check", `${where}: unknown check type ${quote(type)}. ${suggest(type, known)}`);
  }
  const spec = parse(checkType.schema, written, where);
  const { label, metric } = spec;
  try {
    const applies = compileWhen(spec.when);
    const picker = spec.pick && compilePick(spec.pick);
    const { content, testFor } = await checkType.prepare(spec, workshop, pinned);
    const scorerFor = (row: Row): Scorer | undefined => {
      try {
        if (!applies(row.fields)) return undefined;
        const [test, isOfRun] = [testFor(row), OF_THE_RUN.has(name)];
        const score = scoring(test, picker, negated, isOfRun);
        return { type: name, label, metric, score, blank: test.blank, needsRun: isOfRun || test.needsSteps === true };
      } catch (error) {
        throw locate(error, `the ${type} check`);
      }
    };
    return { definition: { ...spec, content }, scorerFor };
  } catch (error) {
    throw locate(error, where);
  }
}

const BLIND: Score = { kind: "unscored", why: "the agent did not report its steps" };
const BROKE_OFF: Score = { kind: "unscored", why: "the run broke off, and what it had done could not be checked" };

function scoring(test: Test, picker: Picker | undefined, negated: boolean, isOfRun: boolean): Scorer["score"] {
  const named = (subject: unknown): string => (isOfRun ? "the run" : quote(toText(subject)));
  const toScore = (observation: Observation, subject: unknown): Score => {
    const found = typeof observation === "boolean" ? { holds: observation } : observation;
    if ("unscored" in found) return { kind: "unscored", why: found.unscored };
    if ("unmeasured" in found) return { kind: "unmeasured", what: found.unmeasured };
    if ("unusable" in found) return { kind: "fail", value: 0, why: `${named(subject)} ${found.unusable}` };
    const score = found.score ?? Number(found.holds);
    const value = negated ? 1 - score : score;
    if (found.holds !== negated) return { kind: "pass", value, reading: found.reading };
    const expected = `expected ${named(subject)} ${negated ? "not " : ""}to ${test.expectation()}`;
    return {
      kind: "fail",
      value,
      why: found.detail ? `${expected}: ${found.detail}` : expected,
      reading: found.reading,
    };
  };
  return (trace) => {
    // A run that broke off has not failed to do what it never got to. What it did do still counts against it.
    const isExcused = trace.output === null && !(negated ? isOfRun : test.didWrong?.(trace));
    if (isExcused && test.mayHaveDoneWrong?.(trace)) return BROKE_OFF;
    if (isExcused && !isOfRun) return undefined;
    const isBlind = trace.opaque && (test.needsSteps ?? isOfRun);
    if (isBlind && (isExcused || trace.output !== null)) return BLIND;
    if (isExcused) return undefined;
    const subject = picker ? picker.pick(trace.output) : trace.output;
    if (subject === undefined) return toScore({ unusable: `has no ${picker?.target}` }, trace.output);
    // The steps that it reported before it broke off can fail it, and cannot clear it.
    const settle = (observation: Observation): Score => {
      const score = toScore(observation, subject);
      return isBlind && score.kind !== "fail" ? BLIND : score;
    };
    const observation = test.observe(subject, trace);
    return observation instanceof Promise ? observation.then(settle) : settle(observation);
  };
}
