import * as z from "zod";
import type { Suite } from "../evals/suite/suite.ts";

const Manifest = z.object({
  checks: z.array(z.looseObject({ type: z.string() })),
  cases: z.array(z.string()),
  controls: z.array(z.string()).default([]),
});

/** What a suite's digest is taken over: its common checks, and a hash of each case and control. */
export function manifestOf({ objects, digest }: Suite): z.infer<typeof Manifest> {
  const body = objects.find((object) => object.digest === digest)?.body ?? [];
  return Manifest.parse(JSON.parse(Buffer.from(body).toString()));
}
