import * as z from "zod";
import { canonicalJson } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { isFields, toText } from "../../registry/fields.ts";
import { jsonIn } from "../../registry/json.ts";
import { listSome } from "../../registry/wording.ts";
import { EPSILON } from "../stats/paired.ts";
import type { CheckType } from "./check.ts";
import { Threshold } from "./module.ts";
import { type Reading, sameName } from "./reading.ts";
import { compileValue, ValueKeys } from "./value.ts";

const SetKeys = ValueKeys.extend({
  measure: z.enum(["f1", "precision", "recall"]).optional(),
  threshold: Threshold.optional(),
});

/** A list, a JSON list, or text with commas, semicolons, bars or line breaks between its items. */
function itemsOf(value: unknown): Set<string> | undefined {
  const isJson = typeof value === "string" && /^\s*[[{]/.test(value);
  const found = isJson ? jsonIn(value) : value;
  if (found === undefined || found === null || isFields(found)) return undefined;
  const items: unknown[] = Array.isArray(found) ? found : toText(found).split(/[,;|\n]/);
  const names = items.map((item) => sameName(item instanceof Object ? canonicalJson(item) : toText(item)));
  return new Set(names.filter(Boolean));
}

/** With nothing to find and nothing given, each is 1. Giving nothing where something was due earns no precision. */
export function setScores(right: number, extra: number, missed: number): Record<"precision" | "recall" | "f1", number> {
  if (right === 0) {
    const score = Number(extra + missed === 0);
    return { precision: score, recall: Number(missed === 0), f1: score };
  }
  const f1 = (2 * right) / (2 * right + extra + missed);
  return { precision: right / (right + extra), recall: right / (right + missed), f1 };
}

export const setCheck: CheckType<z.infer<typeof SetKeys>> = {
  schema: SetKeys,
  prepare({ measure = "f1", threshold = 1, ...spec }) {
    const read = compileValue(spec);
    const name = spec.metric ?? spec.label ?? spec.pick?.path ?? "set";
    return {
      testFor({ fields }) {
        const wanted = itemsOf(read(fields));
        if (!wanted) throw badInput("invalid_check", "its value is not a list.");
        const blank: Reading = { kind: "set", name, right: 0, extra: 0, missed: wanted.size };
        return {
          blank,
          expectation: () =>
            `${threshold < 1 ? `reach ${measure} ${threshold} on` : "be"} {${listSome([...wanted], 8)}}`,
          observe(subject) {
            const given = itemsOf(subject);
            if (!given) return { unusable: "is not a list" };
            const extra = [...given].filter((item) => !wanted.has(item));
            const missed = [...wanted].filter((item) => !given.has(item));
            const counts = { right: given.size - extra.length, extra: extra.length, missed: missed.length };
            const score = setScores(counts.right, counts.extra, counts.missed)[measure];
            const faults = [missed[0] && `it lacks ${listSome(missed)}`, extra[0] && `it adds ${listSome(extra)}`];
            const detail = faults.filter(Boolean).join(", and ");
            return { holds: score >= threshold - EPSILON, score, detail, reading: { ...blank, ...counts } };
          },
        };
      },
    };
  },
};
