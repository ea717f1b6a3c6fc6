import * as z from "zod";
import { badInput } from "../../registry/errors.ts";
import { toText } from "../../registry/fields.ts";
import { count, listSome, quote, suggest } from "../../registry/wording.ts";
import { Name } from "../cells.ts";
import { EPSILON } from "../stats/paired.ts";
import type { CheckType } from "./check.ts";
import { Threshold } from "./module.ts";
import { type Reading, sameName } from "./reading.ts";
import { compileValue, ValueKeys } from "./value.ts";

const OrdinalKeys = ValueKeys.extend({
  /** From lowest to highest. */
  levels: z
    .array(Name)
    .min(2)
    .refine((levels) => new Set(levels.map(sameName)).size === levels.length, "has a level twice"),
  /** What each level too low, or too high, takes off the score of 1. */
  under: z.number().gt(0).max(1).optional(),
  over: z.number().min(0).max(1).optional(),
  threshold: Threshold.optional(),
});

export const ordinalCheck: CheckType<z.infer<typeof OrdinalKeys>> = {
  schema: OrdinalKeys,
  prepare({ levels, under = 0.6, over = 0.2, threshold = 1, ...spec }) {
    const read = compileValue(spec);
    const name = spec.metric ?? spec.label ?? spec.pick?.path ?? "ordinal";
    const rankOf = (value: unknown): number => levels.map(sameName).indexOf(sameName(toText(value)));
    if (1 - Math.max(under, over) * (levels.length - 1) >= threshold - EPSILON) {
      throw badInput("invalid_check", "every level reaches its threshold, so no level could fail it.");
    }
    return {
      testFor({ fields }) {
        const value = toText(read(fields));
        const expected = rankOf(value);
        if (expected < 0) {
          throw badInput(
            "invalid_check",
            `its value ${quote(value)} is not one of its levels. ${suggest(value, levels)}`,
          );
        }
        const blank: Reading = { kind: "ordinal", name, levels, expected, given: null };
        return {
          blank,
          expectation: () => `be ${quote(value)}`,
          observe(subject) {
            const given = rankOf(subject);
            if (given < 0) return { unusable: `is none of ${listSome(levels, 8)}` };
            const steps = Math.abs(given - expected);
            const score = Math.max(0, 1 - steps * (given < expected ? under : over));
            const detail = steps ? `it is ${count(steps, "level")} too ${given < expected ? "low" : "high"}` : "";
            return { holds: score >= threshold - EPSILON, score, detail, reading: { ...blank, given } };
          },
        };
      },
    };
  },
};
