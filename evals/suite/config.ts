import * as z from "zod";
import { ServiceKeys } from "../../registry/agent-parts.ts";

export const SuiteConfig = z.strictObject({
  cases: z.union([z.string().min(1), z.array(z.string().min(1)).min(1)]),
  columns: z.record(z.string(), z.string()).default({}),
  checks: z.array(z.unknown()).default([]),
  services: z.array(ServiceKeys.extend({ files: z.array(z.string()).optional() })).default([]),
});
export type SuiteConfig = z.infer<typeof SuiteConfig>;
