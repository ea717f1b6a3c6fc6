import * as z from "zod";
import type { Trace } from "../../agent/trace.ts";
import { badInput, locate } from "../../registry/errors.ts";
import { toText } from "../../registry/fields.ts";
import type { Row } from "../../registry/files/rows.ts";
import { parse } from "../../registry/parse.ts";
import { quote, suggest } from "../../registry/wording.ts";
import type { CheckType, CommonKeys, Observation, Score, Test, Workshop } from "./check.ts";
import { jsonCheck } from "./json.ts";
import { moduleCheck } from "./module.ts";
import { numberCheck } from "./number.ts";
import { compilePick, type Picker } from "./pick.ts";
import { textChecks } from "./text.ts";
import { compileWhen } from "./when.ts";

const TYPES = new Map<string, CheckType>(
  Object.entries({ ...textChecks, "is-json": jsonCheck, number: numberCheck, module: moduleCheck }),
);

/** A check as it applies to one case. */
export interface Scorer {
  label: string | undefined;
  metric: string | undefined;
  /** Undefined when the run left nothing for this check to look at. */
  score(trace: Trace): Score | Promise<Score> | undefined;
}

export interface Check {
  /** All that decides what it does, for the suite's digest. */
  definition: CommonKeys & { content: unknown };
  /** Undefined when its `when` leaves the case out. Throws when the case cannot be checked. */
  scorerFor(row: Row): Scorer | undefined;
}

export async function compileCheck(written: unknown, where: string, workshop: Workshop): Promise<Check> {
  const { type } = parse(z.object({ type: z.string() }), written, where);
  const negated = type.startsWith("not-");
  const checkType = TYPES.get(negated ? type.slice(4) : type);
  if (!checkType) {
    const known = [...TYPES.keys()].map((name) => (/^not/i.test(type) ? `not-${name}` : name));
    throw badInput("invalid_check", `${where}: unknown check type ${quote(type)}. ${suggest(type, known)}`);
  }
  const spec = parse(checkType.schema, written, where);
  const { label, metric } = spec;
  try {
    const applies = compileWhen(spec.when);
    const picker = spec.pick && compilePick(spec.pick);
    const { content, testFor } = await checkType.prepare(spec, workshop);
    const scorerFor = (row: Row): Scorer | undefined => {
      try {
        return applies(row.fields) ? { label, metric, score: scoring(testFor(row), picker, negated) } : undefined;
      } catch (error) {
        throw locate(error, `the ${type} check`);
      }
    };
    return { definition: { ...spec, content }, scorerFor };
  } catch (error) {
    throw locate(error, where);
  }
}

function scoring(test: Test, picker: Picker | undefined, negated: boolean): Scorer["score"] {
  const toScore = (observation: Observation, subject: unknown): Score => {
    const found = typeof observation === "boolean" ? { holds: observation } : observation;
    if ("unscored" in found) return { kind: "unscored", why: found.unscored };
    if ("unusable" in found) return { kind: "fail", value: 0, why: `${quote(toText(subject))} ${found.unusable}` };
    const score = found.score ?? Number(found.holds);
    const value = negated ? 1 - score : score;
    if (found.holds !== negated) return { kind: "pass", value };
    const expected = `expected ${quote(toText(subject))} ${negated ? "not " : ""}to ${test.expectation()}`;
    return { kind: "fail", value, why: found.detail ? `${expected}: ${found.detail}` : expected };
  };
  return (trace) => {
    if (trace.output === null) return undefined;
    const subject = picker ? picker.pick(trace.output) : trace.output;
    if (subject === undefined) return toScore({ unusable: `has no ${picker?.target}` }, trace.output);
    const observation = test.observe(subject, trace);
    if (observation instanceof Promise) return observation.then((settled) => toScore(settled, subject));
    return toScore(observation, subject);
  };
}
