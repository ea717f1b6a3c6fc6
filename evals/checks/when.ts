import { type Fields, fieldOf, isBlank, nameKey, toText } from "../../registry/fields.ts";
import { compileCondition } from "../../registry/template.ts";
import type { CommonKeys } from "./check.ts";

/** Whether a check applies to a case: a condition, or `{ field: value }` with a list for "any of". */
export function compileWhen(when: CommonKeys["when"]): (fields: Fields) => boolean {
  if (when === undefined) return () => true;
  if (typeof when === "string") {
    const condition = compileCondition(when);
    return (fields) => {
      // 0 and "no" are answers like any other, so only false and emptiness leave a row out.
      const result = condition(fields);
      return result !== false && !isBlank(result) && !(Array.isArray(result) && result.length === 0);
    };
  }
  const spellings = (value: unknown): string[] => [value].flat().map((item) => nameKey(toText(item)));
  const wanted = Object.entries(when).map(([name, value]) => ({ name, values: spellings(value) }));
  return (fields) =>
    wanted.every(({ name, values }) => spellings(fieldOf(fields, name)).some((value) => values.includes(value)));
}
