import { createHmac, randomBytes } from "node:crypto";
import { type Fields, isFields } from "../../registry/fields.ts";
import { isCredential } from "../../registry/secrets.ts";
import type { TextKind } from "./config.ts";
import type { Scanner } from "./scanner.ts";

/**
 * What may leave of a value. `figure` is a number, a truth value, a time or a digest. `name` is one that the team or
 * gate chose, and `setting` one from a bundle. A kind of text leaves only if it was let in. `named` is a map from
 * names. An object keeps the listed keys alone. A list has the shape of its items.
 */
export type Shape = "figure" | "name" | "setting" | "statement" | TextKind | { named: Shape } | { keys: Shapes };
export type Shapes = Readonly<Record<string, Shape>>;

export interface RedactionReport {
  /** The kinds of free text that were let in. */
  text: TextKind[];
  /** For each field, how many values were kept, and how many were not, by the reason. */
  fields: Record<string, Record<string, number>>;
}

export const WITHHELD = "[withheld]";
const FIGURE = /^(sha256:)?[0-9a-f]{64}$|^\d{4}-\d\d-\d\dT[\d:.]+Z$/;
const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N} _.:/()&'+#,-]{0,99}$/u;
/** How gate ends the id of a case that has none. Its digits are no account number. */
const OWN_HASH = /^(?!\d+$)[0-9a-f]{12}$/;

export function keys(shapes: Shapes): Shape {
  return { keys: shapes };
}

export function all(shape: Shape, ...names: string[]): Shapes {
  return Object.fromEntries(names.map((name) => [name, shape]));
}

/** The one way out for anything in a pack. It counts what it lets through and what it holds back. */
export class Redactor {
  readonly #scan: Scanner;
  readonly #text: TextKind[];
  /** Never written down, so that a pseudonym cannot be checked against a guess. */
  readonly #salt = randomBytes(32);
  readonly #findings = new Map<string, string | undefined>();
  readonly #tally = new Map<string, Record<string, number>>();

  constructor(scan: Scanner, text: TextKind[]) {
    [this.#scan, this.#text] = [scan, text];
  }

  get report(): RedactionReport {
    return { text: this.#text, fields: Object.fromEntries([...this.#tally].sort(([a], [b]) => (a < b ? -1 : 1))) };
  }

  apply(value: unknown, shape: Shape, field: string): unknown {
    if (value === undefined || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.apply(item, shape, field));
    if (typeof shape === "object")
      return isFields(value) ? this.#object(value, shape, field) : this.#hold(field, "not listed");
    if (shape === "figure") {
      const isFigure = typeof value === "string" ? FIGURE.test(value) : typeof value !== "object";
      return isFigure ? this.#keep(field, value) : this.#hold(field, "not listed");
    }
    if (shape === "name" || shape === "setting") {
      return typeof value === "object" ? this.#hold(field, "not listed") : this.name(String(value), field, shape);
    }
    return shape === "statement" || this.#text.includes(shape)
      ? this.#scanned(value, field)
      : this.#hold(field, "free text");
  }

  /** A name that cannot leave gets a pseudonym, the same one throughout the pack and in any letter case. */
  name(text: string, field: string, kind: "name" | "setting" = "name"): string {
    const key = `${kind} ${text}`;
    if (!this.#findings.has(key)) {
      const found = OWN_HASH.test(text) ? undefined : this.#scan(text, kind === "setting");
      this.#findings.set(key, found ?? (NAME.test(text) ? undefined : "free text"));
    }
    const found = this.#findings.get(key);
    if (!found) return this.#keep(field, text);
    this.#hold(field, found);
    return `hidden-${createHmac("sha256", this.#salt).update(text.toLowerCase()).digest("hex").slice(0, 12)}`;
  }

  #object(value: Fields, shape: { named: Shape } | { keys: Shapes }, field: string): Fields {
    const entries = Object.entries(value).filter(([, inner]) => inner !== undefined);
    if ("named" in shape) {
      return Object.fromEntries(
        entries.map(([key, inner]) => [this.name(key, field), this.apply(inner, shape.named, field)]),
      );
    }
    const kept: Fields = {};
    for (const [key, inner] of entries) {
      const listed = Object.hasOwn(shape.keys, key) ? shape.keys[key] : undefined;
      // A key that is not listed may itself be data, so the report does not name it.
      if (listed) kept[key] = this.apply(inner, listed, `${field}.${key}`);
      else this.#hold(`${field}.*`, "not listed");
    }
    return kept;
  }

  /** A text with a finding goes whole: what stands next to a secret is often the rest of it. */
  #scanned(value: unknown, field: string): unknown {
    if (Array.isArray(value)) return value.map((item) => this.#scanned(item, field));
    if (isFields(value)) {
      const entries = Object.entries(value).map(([key, inner]) => [
        this.name(key, field),
        isCredential(key) || /account|iban|card|ssn/i.test(key)
          ? this.#hold(field, "sensitive key")
          : this.#scanned(inner, field),
      ]);
      return Object.fromEntries(entries);
    }
    const found = this.#scan(String(value));
    return found ? this.#hold(field, found) : this.#keep(field, value);
  }

  #keep<T>(field: string, value: T): T {
    this.#count(field, "kept");
    return value;
  }

  #hold(field: string, reason: string): string {
    this.#count(field, `withheld: ${reason}`);
    return WITHHELD;
  }

  #count(field: string, outcome: string): void {
    const counts = this.#tally.get(field) ?? {};
    counts[outcome] = (counts[outcome] ?? 0) + 1;
    this.#tally.set(field, counts);
  }
}
