import * as z from "zod";
import { Digest } from "./digest.ts";

export const Decision = z.enum(["pass", "block", "inconclusive"]);
export type Decision = z.infer<typeof Decision>;

export const Evaluated = z.object({
  type: z.literal("evaluated"),
  bundle: Digest,
  baseline: Digest.nullable(),
  suite: Digest,
  policy: Digest,
  /** The object that holds the whole verdict. */
  verdict: Digest,
  decision: Decision,
  repeats: z.int().default(1),
  /** Whether a `never` label occurred, or could not be ruled out. */
  never: z.enum(["clear", "unknown", "occurred"]),
  expiresAt: z.iso.datetime().nullable(),
});
export type Evaluated = z.infer<typeof Evaluated>;

export const LedgerEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("registered"), bundle: Digest, version: z.string(), file: z.string() }),
  Evaluated,
  z.object({ type: z.literal("adopted"), bundle: Digest }),
  z.object({
    type: z.literal("activated"),
    bundle: Digest,
    verdict: Digest.nullable(),
    override: z.boolean(),
    reason: z.string().optional(),
  }),
  z.object({ type: z.literal("rolledBack"), bundle: Digest, to: Digest, reason: z.string().optional() }),
]);
export type LedgerEvent = z.infer<typeof LedgerEvent>;
