import * as z from "zod";
import type { Suite } from "./suite.ts";

export const StoredCheck = z.looseObject({
  type: z.string(),
  live: z.boolean().optional(),
  content: z.unknown().optional(),
});
export type StoredCheck = z.infer<typeof StoredCheck>;

/** What a suite's digest is taken over: its common checks, and a hash of each case and control. */
export const Manifest = z.object({
  checks: z.array(StoredCheck),
  cases: z.array(z.string()),
  controls: z.array(z.string()).default([]),
});

export function manifestOf({ objects, digest }: Suite): z.infer<typeof Manifest> {
  const body = objects.find((object) => object.digest === digest)?.body ?? [];
  return Manifest.parse(JSON.parse(Buffer.from(body).toString()));
}
