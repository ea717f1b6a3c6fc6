import * as z from "zod";

const Shadow = z.strictObject({});
const Canary = z.strictObject({
  steps: z.array(z.int().min(1).max(99)).min(1).default([5, 25, 50]),
  minSeconds: z.number().nonnegative().optional(),
});

/** The steps between a passing verdict and going live. */
export const Stages = z
  .array(z.union([z.strictObject({ shadow: Shadow.nullable() }), z.strictObject({ canary: Canary.nullable() })]))
  .prefault([{ shadow: {} }, { canary: {} }]);
export type Stages = z.infer<typeof Stages>;
