import { createHmac, randomBytes } from "node:crypto";
import { sortKeys } from "../../registry/digest.ts";
import { type Fields, isFields, ownValue } from "../../registry/fields.ts";
import { isCredential } from "../../registry/secrets.ts";
import type { TextKind } from "./config.ts";
import { Field } from "./field.ts";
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
  /** Why each name seen so far cannot leave. Empty if it can. */
  readonly #findings = { name: new Map<string, string>(), setting: new Map<string, string>() };
  readonly #pack = new Field();

  constructor(scan: Scanner, text: TextKind[]) {
    [this.#scan, this.#text] = [scan, text];
  }

  get report(): RedactionReport {
    return { text: this.#text, fields: sortKeys(Object.fromEntries(this.#pack.report())) };
  }

  apply(value: unknown, shape: Shape, field: string): unknown {
    return this.#apply(value, shape, this.#pack.inner(field));
  }

  /** A name that cannot leave gets a pseudonym, the same one throughout the pack and in any letter case. */
  name(text: string, field: string, kind: "name" | "setting" = "name"): string {
    return this.#name(text, this.#pack.inner(field), kind);
  }

  #apply(value: unknown, shape: Shape, field: Field): unknown {
    if (value === undefined || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.#apply(item, shape, field));
    if (typeof shape === "object")
      return isFields(value) ? this.#object(value, shape, field) : field.hold("not listed");
    if (shape === "figure") {
      const isFigure = typeof value === "string" ? FIGURE.test(value) : typeof value !== "object";
      return isFigure ? field.keep(value) : field.hold("not listed");
    }
    if (shape === "name" || shape === "setting")
      return typeof value === "object" ? field.hold("not listed") : this.#name(String(value), field, shape);
    return shape === "statement" || this.#text.includes(shape) ? this.#scanned(value, field) : field.hold("free text");
  }

  #name(text: string, field: Field, kind: "name" | "setting" = "name"): string {
    let found = this.#findings[kind].get(text);
    if (found === undefined) {
      const finding = OWN_HASH.test(text) ? undefined : this.#scan(text, kind === "setting");
      found = finding ?? (NAME.test(text) ? "" : "free text");
      this.#findings[kind].set(text, found);
    }
    if (!found) return field.keep(text);
    field.hold(found);
    return `hidden-${createHmac("sha256", this.#salt).update(text.toLowerCase()).digest("hex").slice(0, 12)}`;
  }

  #object(value: Fields, shape: { named: Shape } | { keys: Shapes }, field: Field): Fields {
    const keys = Object.keys(value).filter((key) => value[key] !== undefined);
    if ("named" in shape)
      return Object.fromEntries(
        keys.map((key) => [this.#name(key, field), this.#apply(value[key], shape.named, field)]),
      );
    const kept: Fields = {};
    for (const key of keys) {
      const listed = ownValue(shape.keys, key);
      // A key that is not listed may itself be data, so the report does not name it.
      if (listed) kept[key] = this.#apply(value[key], listed, field.inner(key));
      else field.inner("*").hold("not listed");
    }
    return kept;
  }

  /** A text with a finding goes whole: what stands next to a secret is often the rest of it. */
  #scanned(value: unknown, field: Field): unknown {
    if (Array.isArray(value)) return value.map((item) => this.#scanned(item, field));
    if (isFields(value)) {
      const entries = Object.entries(value).map(([key, inner]) => [
        this.#name(key, field),
        isCredential(key) || /account|iban|card|ssn/i.test(key)
          ? field.hold("sensitive key")
          : this.#scanned(inner, field),
      ]);
      return Object.fromEntries(entries);
    }
    const found = this.#scan(String(value));
    return found ? field.hold(found) : field.keep(value);
  }
}
