import * as z from "zod";

export const SuiteConfig = z.strictObject({
  cases: z.union([z.string().min(1), z.array(z.string().min(1)).min(1)]),
  columns: z.record(z.string(), z.string()).default({}),
  checks: z.array(z.unknown()).default([]),
});
export type SuiteConfig = z.infer<typeof SuiteConfig>;
