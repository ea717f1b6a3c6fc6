import { badInput } from "../../registry/errors.ts";
import { type Fields, isFields, ownValue, toText } from "../../registry/fields.ts";
import { jsonIn } from "../../registry/json.ts";
import { timedTest } from "../../registry/regex-time.ts";
import { quote, suggest } from "../../registry/wording.ts";
import { compileRegex } from "./pick.ts";
import { compileValue } from "./value.ts";

export type Matcher = (value: unknown) => boolean;

const OPERATORS = ["$oneOf", "$regex", "$min", "$max", "$optional"];

/**
 * A pattern for a call's arguments. A value matches itself, a list matches item by item, and an object matches one that
 * has at least its keys, or with `exact` no others. An object of operators stands for a choice or a range.
 */
export function compileMatcher(pattern: unknown, exact: boolean): Matcher {
  if (Array.isArray(pattern)) {
    const items = pattern.map((item) => compileMatcher(item, exact));
    return (value) =>
      Array.isArray(value) && value.length === items.length && items.every((fits, index) => fits(value[index]));
  }
  if (!isFields(pattern)) {
    // A table cannot tell 7 from "7", so text in the pattern also matches the number or boolean that it spells.
    const spelt = typeof pattern === "string" ? jsonIn(pattern) : undefined;
    return (value) => value === pattern || (typeof value !== "string" && value !== undefined && value === spelt);
  }
  if (Object.keys(pattern).some((key) => key.startsWith("$"))) return compileOperators(pattern, exact);
  const keys = Object.entries(pattern).map(([key, inner]) => [key, compileMatcher(inner, exact)] as const);
  return (value) =>
    isFields(value) &&
    keys.every(([key, fits]) => fits(ownValue(value, key))) &&
    (!exact || Object.keys(value).every((key) => Object.hasOwn(pattern, key)));
}

/** A blank cell would make a pattern that no call matches, and so a `not-` check that cannot fail. */
export function blankRefuser(written: unknown): (fields: Fields) => void {
  const templatesIn = (part: unknown): string[] => {
    if (part instanceof Object) return Object.values(part).flatMap(templatesIn);
    return typeof part === "string" && /\{[{%]/.test(part) ? [part] : [];
  };
  const readers = templatesIn(written).map((value) => compileValue({ value }));
  return (fields) => {
    for (const read of readers) read(fields);
  };
}

function compileOperators(pattern: Fields, exact: boolean): Matcher {
  const tests = Object.entries(pattern).map(([operator, operand]): Matcher => {
    const bound = typeof operand === "string" ? jsonIn(operand) : operand;
    if (operator === "$optional" && typeof operand === "boolean") return () => true;
    if (operator === "$oneOf" && Array.isArray(operand) && operand.length > 0) {
      const choices = operand.map((choice) => compileMatcher(choice, exact));
      return (value) => choices.some((fits) => fits(value));
    }
    if (operator === "$regex" && typeof operand === "string" && operand) {
      const matches = timedTest(compileRegex(operand));
      return (value) => matches(toText(value));
    }
    if ((operator === "$min" || operator === "$max") && typeof bound === "number" && Number.isFinite(bound)) {
      // An amount that is sent as text must not slip past a `not-` check on its size.
      return (value) => {
        const size = typeof value === "string" ? jsonIn(value) : value;
        return typeof size === "number" && (operator === "$min" ? size >= bound : size <= bound);
      };
    }
    if (OPERATORS.includes(operator))
      throw badInput("invalid_check", `${operator} cannot take ${quote(toText(operand))}.`);
    throw badInput("invalid_check", `unknown operator ${quote(operator)}. ${suggest(operator, OPERATORS)}`);
  });
  return (value) => (value === undefined ? pattern.$optional === true : tests.every((fits) => fits(value)));
}
