import type * as z from "zod";
import { digestOf } from "../digest.ts";
import { outOfReach } from "../errors.ts";
import type { Store } from "./store.ts";

export type Objects = Pick<Store, "getObject">;

/** What is wrong with an object, if its content is not what its digest names. */
export function damageInObject(digest: string, body: string | Uint8Array): string | undefined {
  return digestOf(body) === digest ? undefined : `The object ${digest} does not match its digest.`;
}

/** Reads an object that something in the store refers to, and checks it against its digest. */
export async function readObject(store: Objects, digest: string): Promise<Buffer> {
  const body = await store.getObject(digest);
  if (body && digestOf(body) === digest) return body;
  const problem = body ? "does not match its digest" : "is missing";
  throw outOfReach("store_corrupt", `The stored object ${digest} ${problem}. Restore the store from a backup.`);
}

export async function readJsonObject<T>(store: Objects, digest: string, schema: z.ZodType<T>): Promise<T> {
  return schema.parse(JSON.parse((await readObject(store, digest)).toString()));
}
