import { badInput } from "./errors.ts";
import { quote } from "./wording.ts";

/** A flat row: a case, a result, or the part of a case that an agent sees. */
export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === "string" && value.trim() === "");
}

export function toText(value: unknown): string {
  if (typeof value === "string") return value;
  return value === undefined || value === null ? "" : JSON.stringify(value);
}

/** Undefined when the text is not JSON. */
export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A name without the differences that people do not mean: letter case, spaces, hyphens and underscores. */
export function looseName(name: string): string {
  return name.toLowerCase().replace(/[\s_-]+/g, "");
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
  let renames = new Map<string, string>();
  return (fields) => {
    const keys = Object.keys(fields);
    const signature = keys.join("\0");
    if (signature !== seen) [seen, renames] = [signature, planRenames(keys, headers)];
    if (renames.size === 0) return fields;
    return Object.fromEntries(keys.map((key) => [renames.get(key) ?? key, fields[key]]));
  };
}

function planRenames(keys: readonly string[], headers: Record<string, string>): Map<string, string> {
  const renames = new Map<string, string>();
  for (const [name, header] of Object.entries(headers)) {
    const key = keyFor(keys, header);
    if (key !== undefined && key !== name) renames.set(key, name);
  }
  for (const [key, name] of renames) {
    if (keys.includes(name) && !renames.has(name)) {
      throw badInput("ambiguous_field", `${quote(key)} is renamed to ${quote(name)}, which is already a field.`);
    }
  }
  return renames;
}
