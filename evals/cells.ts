import * as z from "zod";
import { badInput } from "../registry/errors.ts";
import { isBlank, nameKey, tidyName } from "../registry/fields.ts";
import { isDeeperThan, jsonIn, MAX_DEPTH } from "../registry/json.ts";
import { quote } from "../registry/wording.ts";

/** A cell that may be empty. */
export function optionalCell<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return z.preprocess((value) => (isBlank(value) ? undefined : value), schema.optional());
}

/** A cell that holds a list or an object, which a table can only give as JSON text. */
export function structuredCell<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  const read = (value: unknown, context: z.RefinementCtx): unknown => {
    const parsed = typeof value === "string" ? (jsonIn(value) ?? value) : value;
    if (isDeeperThan(parsed, MAX_DEPTH)) context.addIssue(`is nested over ${MAX_DEPTH} levels deep`);
    return parsed;
  };
  return optionalCell(z.preprocess(read, schema));
}

/** An id, class, tag or label. Names that look the same are the same, or one class would split in two. */
export const Name = z.preprocess(
  (value) => (typeof value === "number" || typeof value === "boolean" ? String(value) : value),
  z.string().overwrite(tidyName).min(1).max(500),
);

/** A list of names, or one text with commas, semicolons, bars or line breaks between them. */
export const Names = optionalCell(
  z.preprocess(
    (value) => (typeof value === "string" ? namesIn(value.trim()) : [value].flat()),
    z.array(Name, "is not a list that can be read. Quote each name"),
  ),
);

/** A list in a cell is JSON, or as Python or Postgres prints one: `['a', 'b']`, `{a,b}`. Anything else stays text. */
function namesIn(text: string): unknown {
  if (!/^\[|^\{.*\}$/s.test(text)) return text.split(/[,;|\n]/).filter((name) => name.trim());
  const inner = /^.([^[\]{}]*)[\]}]$/.exec(text)?.[1];
  // Whatever prints a list quotes a name that has a space. Unquoted, it may be two names.
  const unquoted = (item: string): string | undefined =>
    /^(["'])(.*)\1$/s.exec(item)?.[2] ?? /^[^\s'"]+$/.exec(item.trim())?.[0];
  const items = (inner?.match(/'[^']*'|"[^"]*"|[^,;|\s][^,;|\n]*/g) ?? []).map(unquoted);
  const json = text === "{}" ? undefined : jsonIn(text);
  return json ?? (inner === undefined || items.includes(undefined) ? text : items);
}

/** Refuses "incident." beside "incident": its cases would escape the rules for that class. */
export function classWatcher(): (name: unknown, at: string) => void {
  const seen = new Map<string, { name: string; at: string }>();
  return (written, at) => {
    if (typeof written !== "string") return;
    const name = tidyName(written);
    const key = nameKey(name).replace(/[.,;:]$/, "");
    const earlier = seen.get(key);
    if (!earlier) seen.set(key, { name, at });
    else if (nameKey(earlier.name) !== nameKey(name)) {
      const problem = `the class ${quote(name)} is ${quote(earlier.name)} on ${earlier.at}`;
      throw badInput("invalid_row", `${at}: ${problem}. Spell it one way.`);
    }
  };
}
