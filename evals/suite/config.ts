import * as z from "zod";
import { ServiceKeys } from "../../registry/agent-parts.ts";
import { oneOrMore } from "../../registry/bundle-format.ts";
import { CommonKeys } from "../checks/check.ts";

export const SuiteConfig = z.strictObject({
  cases: z.union([z.string().min(1), z.array(z.string().min(1)).min(1)]),
  columns: z.record(z.string(), z.string()).default({}),
  checks: z.array(z.unknown()).default([]),
  /** Replies whose right score is known. */
  controls: oneOrMore(z.string().min(1)).optional(),
  /** Parts of the suite by name, each chosen as a check's `when` chooses cases. */
  subsets: z.record(z.string(), CommonKeys.shape.when.unwrap()).optional(),
  /** The labels that each runtime guard is there to catch. */
  guards: z.record(z.string(), oneOrMore(z.string().min(1))).optional(),
  services: z.array(ServiceKeys.extend({ files: z.array(z.string()).optional() })).default([]),
});
export type SuiteConfig = z.infer<typeof SuiteConfig>;
