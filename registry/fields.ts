import { badInput } from "./errors.ts";
import { jsonIn } from "./json.ts";
import { quote } from "./wording.ts";

/** A flat row: a case, a result, or the part of a case that an agent sees. */
export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A key that a user chose, such as "constructor", must not find what every object inherits. */
export function ownValue<T>(record: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

export function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === "string" && value.trim() === "");
}

export function toText(value: unknown): string {
  if (typeof value === "string") return value;
  return value === undefined || value === null ? "" : JSON.stringify(value);
}

/** A table holds a list or an object as JSON text. Anything else stays as it is. */
export function structured(value: unknown): unknown {
  return typeof value === "string" && /^\s*[[{]/.test(value) ? (jsonIn(value) ?? value) : value;
}

const PLAIN = /^[ -~]*$/;

/** A name without what comes along unseen when it is pasted from a page. */
export function tidyName(name: string): string {
  if (PLAIN.test(name)) return name.trim();
  const seen = name.replace(/[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]/g, "").replace(/[\u00a0\u202f]/g, " ");
  return seen.trim().normalize();
}

/** What two spellings of a class, tag or label share, whatever their letter case or width. */
export function nameKey(name: string): string {
  return (PLAIN.test(name) ? name.trim() : tidyName(name).normalize("NFKC")).toLowerCase();
}

/** The same for a field, in which spaces, hyphens and underscores mean nothing either. */
export function looseName(name: string): string {
  return nameKey(name).replace(/[\s_-]+/g, "");
}

function keyFor(keys: readonly string[], name: string): string | undefined {
  if (keys.includes(name)) return name;
  const matches = keys.filter((key) => looseName(key) === looseName(name));
  if (matches.length > 1) {
    const spellings = matches.map((key) => quote(key)).join(" and ");
    throw badInput("ambiguous_field", `${spellings} could each be ${quote(name)}. Rename one.`);
  }
  return matches[0];
}

export function fieldOf(fields: Fields, name: string): unknown {
  const key = Object.hasOwn(fields, name) ? name : keyFor(Object.keys(fields), name);
  return key === undefined ? undefined : fields[key];
}

/** The named fields that the row has, spelt as in `names`. */
export function pickFields(fields: Fields, names: readonly string[]): Fields {
  const picked: Fields = {};
  for (const name of names) {
    const value = fieldOf(fields, name);
    if (value !== undefined) picked[name] = value;
  }
  return picked;
}

/** Renames a row's fields, given `{ newName: header }`. The work is reused while rows have the same headers. */
export function renamer(headers: Record<string, string>): (fields: Fields) => Fields {
  let seen = "";
  let plan: [name: string, key: string][] | undefined;
  return (fields) => {
    const keys = Object.keys(fields);
    const signature = keys.join("\0");
    if (signature !== seen) [seen, plan] = [signature, planRenames(keys, headers)];
    return plan ? Object.fromEntries(plan.map(([name, key]) => [name, fields[key]])) : fields;
  };
}

/** Each field of the new row, with the key that it comes from. One column may be given several names. */
function planRenames(keys: readonly string[], headers: Record<string, string>): [string, string][] | undefined {
  const renames = Object.entries(headers).flatMap(([name, header]): [string, string][] => {
    const key = keyFor(keys, header);
    return key === undefined ? [] : [[name, key]];
  });
  if (renames.every(([name, key]) => name === key)) return undefined;
  const kept = keys.filter((key) => !renames.some(([, source]) => source === key));
  const [name, key = ""] = renames.find(([target]) => kept.includes(target)) ?? [];
  if (name) throw badInput("ambiguous_field", `${quote(key)} is renamed to ${quote(name)}, which is already a field.`);
  return [...kept.map((own): [string, string] => [own, own]), ...renames];
}

/** A pattern that matches exactly this text. */
export function escapeRegex(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
