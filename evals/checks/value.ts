import * as z from "zod";
import { badInput } from "../../registry/errors.ts";
import { type Fields, isBlank, toText } from "../../registry/fields.ts";
import { jsonIn } from "../../registry/json.ts";
import { compileDeep } from "../../registry/template.ts";
import { quote } from "../../registry/wording.ts";
import { CommonKeys } from "./check.ts";
import { compilePick, Pick } from "./pick.ts";

export const ValueKeys = CommonKeys.extend({ value: z.unknown().nonoptional(), pickValue: Pick.optional() });
export type ValueKeys = z.infer<typeof ValueKeys>;

type Reader<T> = (fields: Fields) => T;

/** A check's value for a case. An empty one is an error, since every output contains it. */
export function compileValue({ value, pickValue }: { value: unknown; pickValue?: Pick | undefined }): Reader<unknown> {
  const { evaluate } = compileDeep(value);
  const picker = pickValue && compilePick(pickValue);
  // Spaces are a fair thing to look for when the check itself spells them out.
  const isSpeltOut = typeof value === "string" && value !== "" && isBlank(value);
  return (fields) => {
    const whole = evaluate(fields);
    const picked = picker && !isBlank(whole) ? picker.pick(whole) : whole;
    if (picked === undefined && picker) {
      throw badInput("invalid_check", `its value ${quote(toText(whole))} has no ${picker.target}.`);
    }
    if (isBlank(picked) && !isSpeltOut) throw emptyValue(value);
    return picked;
  };
}

/** A list, or in a table's cell a JSON list. Text with a separator in it could be one item or several, so is refused. */
export function compileList(spec: { value: unknown; pickValue?: Pick | undefined }): Reader<unknown[]> {
  const read = compileValue(spec);
  return (fields) => {
    const value = read(fields);
    const list = typeof value === "string" && value.trimStart().startsWith("[") ? jsonIn(value) : value;
    if (!Array.isArray(list) && typeof value === "string" && /[,;|\n]|^\s*\[/.test(value)) {
      const advice = "Write a JSON list, or split it: \"{{ field | split: ', ' }}\".";
      throw badInput("invalid_check", `it needs a list, and ${quote(value)} could be one item or several. ${advice}`);
    }
    const items: unknown[] = Array.isArray(list) ? list.flat() : [value];
    if (items.length === 0 || items.some(isBlank)) throw emptyValue(spec.value);
    return items;
  };
}

function emptyValue(written: unknown): Error {
  const advice = "Fill it in, or leave the row out of this check with when.";
  return badInput("empty_value", `its value ${quote(toText(written))} comes out empty. ${advice}`);
}
