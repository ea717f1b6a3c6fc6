import * as z from "zod";
import { badInput } from "../../registry/errors.ts";
import { toText } from "../../registry/fields.ts";
import { quote } from "../../registry/wording.ts";
import { ambiguityOf, isAmbiguousNumber, readNumber } from "../numbers.ts";
import type { CheckType } from "./check.ts";
import { compileValue, ValueKeys } from "./value.ts";

const NumberKeys = ValueKeys.extend({ tolerance: z.number().nonnegative().optional() });

export const numberCheck: CheckType<z.infer<typeof NumberKeys>> = {
  schema: NumberKeys,
  prepare({ tolerance = 0, ...spec }) {
    const read = compileValue(spec);
    return {
      testFor({ fields, decimalComma }) {
        const text = toText(read(fields));
        const wanted = readNumber(text);
        if (wanted === undefined) throw badInput("invalid_check", `its value ${quote(text)} is not a number.`);
        if (decimalComma && isAmbiguousNumber(text)) throw badInput("invalid_check", ambiguityOf(text));
        // 1.1 - 1.0 is a little over 0.1 in binary.
        const reach = tolerance && tolerance + 4 * Number.EPSILON * Math.max(Math.abs(wanted), tolerance);
        return {
          expectation: () => (tolerance ? `be within ${tolerance} of ${wanted}` : `be ${wanted}`),
          observe(subject) {
            const found = readNumber(toText(subject));
            return found === undefined ? { unusable: "is not a number" } : Math.abs(found - wanted) <= reach;
          },
        };
      },
    };
  },
};
