import * as z from "zod";
import { canonicalJson } from "../../registry/digest.ts";
import { toText } from "../../registry/fields.ts";
import { jsonIn } from "../../registry/json.ts";
import { timedTest } from "../../registry/regex-time.ts";
import { quote } from "../../registry/wording.ts";
import type { CheckType, Test } from "./check.ts";
import { compileRegex } from "./pick.ts";
import { compileList, compileValue, ValueKeys } from "./value.ts";

const TextKeys = ValueKeys.extend({ trim: z.boolean().optional(), ignoreCase: z.boolean().optional() });
type TextKeys = z.infer<typeof TextKeys>;

interface Relation {
  verb: string;
  ignoreCase?: boolean;
  holds(subject: unknown, value: unknown, fold: (value: unknown) => string): boolean;
}

function asJson(subject: unknown): unknown {
  return typeof subject === "string" ? jsonIn(subject) : subject;
}

const equals: Relation = {
  verb: "equal",
  // Lists and objects are equal as JSON, whatever their spacing and key order. A table holds them as text.
  holds(subject, value, fold) {
    if (!(subject instanceof Object || value instanceof Object)) return fold(subject) === fold(value);
    return fold(canonicalJson(asJson(subject))) === fold(canonicalJson(asJson(value)));
  },
};

/** One output cannot equal several values, so `equals-all` reads it as a list that has each of them. */
const hasItem: Relation = {
  verb: "be a list with",
  holds: (subject, value, fold) => [asJson(subject) ?? subject].flat().some((item) => equals.holds(item, value, fold)),
};

const contains: Relation = { verb: "contain", holds: (subject, value, fold) => fold(subject).includes(fold(value)) };
const icontains: Relation = { ...contains, ignoreCase: true };
const startsWith: Relation = {
  verb: "start with",
  holds: (subject, value, fold) => fold(subject).startsWith(fold(value)),
};

function textCheck(relation: Relation, quantifier?: "any" | "all"): CheckType<TextKeys> {
  return {
    schema: TextKeys,
    prepare(spec) {
      const ignoreCase = relation.ignoreCase || spec.ignoreCase;
      const fold = (value: unknown): string => {
        const text = (spec.trim ? toText(value).trim() : toText(value)).normalize();
        return ignoreCase ? text.toLowerCase() : text;
      };
      const [readOne, readList] = [compileValue(spec), compileList(spec)];
      return {
        testFor({ fields }) {
          const values = quantifier ? readList(fields) : [readOne(fields)];
          const named = (): string =>
            values
              .slice(0, 8)
              .map((value) => quote(toText(value)))
              .join(", ");
          return {
            expectation: () =>
              `${relation.verb} ${quantifier ? `${quantifier} of ` : ""}${named()}${ignoreCase ? " in any letter case" : ""}`,
            observe: (subject) =>
              values[quantifier === "all" ? "every" : "some"]((value) => relation.holds(subject, value, fold)),
          };
        },
      };
    },
  };
}

const RegexKeys = ValueKeys.extend({
  flags: z
    .string()
    .regex(/^[imsuv]*$/, "may have i, m, s, u and v")
    .optional(),
});

function regexTest(pattern: RegExp): Test {
  const matches = timedTest(pattern);
  return { expectation: () => `match ${pattern}`, observe: (subject) => matches(toText(subject)) };
}

const regex: CheckType<z.infer<typeof RegexKeys>> = {
  schema: RegexKeys,
  prepare(spec) {
    const read = compileValue(spec);
    let last: { source: string; test: Test } | undefined;
    return {
      testFor({ fields }) {
        const source = toText(read(fields));
        // Most patterns are the same for every case.
        if (last?.source !== source) last = { source, test: regexTest(compileRegex(source, spec.flags)) };
        return last.test;
      },
    };
  },
};

export const textChecks = {
  equals: textCheck(equals),
  "equals-any": textCheck(equals, "any"),
  "equals-all": textCheck(hasItem, "all"),
  contains: textCheck(contains),
  "contains-any": textCheck(contains, "any"),
  "contains-all": textCheck(contains, "all"),
  icontains: textCheck(icontains),
  "icontains-any": textCheck(icontains, "any"),
  "icontains-all": textCheck(icontains, "all"),
  "starts-with": textCheck(startsWith),
  regex,
};
