import { hash } from "node:crypto";
import * as z from "zod";
import { isFields } from "./fields.ts";

export const Digest = z.string().regex(/^sha256:[0-9a-f]{64}$/);

/** Bytes, under the digest that names them. */
export interface StoredObject {
  digest: string;
  body: Uint8Array;
}

/** JSON with sorted keys. Unlike RFC 8785, it accepts half a surrogate pair, which real text can hold. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, inner: unknown) => (isFields(inner) ? sortKeys(inner) : inner));
}

export function sortKeys<T>(fields: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(fields).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function digestOf(content: string | Uint8Array): string {
  return `sha256:${hash("sha256", content)}`;
}

/** 128 bits of SHA-256, for keys that are stored by the million. */
export function shortHash(content: string): string {
  return hash("sha256", content).slice(0, 32);
}

/** A seed that any provider takes, from the start of a hash. */
export function seedFrom(hashed: string): number {
  return Number.parseInt(hashed.slice(0, 7), 16);
}

/** The hexadecimal digits of a ref that is the start of a digest. */
export function digestPrefix(ref: string): string | undefined {
  return /^(?:sha256:)?([0-9a-f]{4,64})$/.exec(ref)?.[1];
}

export function bytesObject(body: Uint8Array): StoredObject {
  return { digest: digestOf(body), body };
}

export function jsonObject(value: unknown): StoredObject {
  return bytesObject(Buffer.from(canonicalJson(value)));
}
