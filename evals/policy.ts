import * as z from "zod";
import { badInput } from "../registry/errors.ts";
import { nameKey } from "../registry/fields.ts";
import { DAY_MS } from "../registry/time.ts";
import { quote, suggest } from "../registry/wording.ts";

const SHARE = "must be between 0 and 1: write 10% as 0.10";
export const Share = z.number().min(0, SHARE).max(1, SHARE);
export const Repeats = z.int().min(1).max(100);
const LatencyLimit = z.strictObject({ p95Ms: z.number().nonnegative() });

/** What is good enough. */
export const Policy = z.strictObject({
  repeats: Repeats.optional(),
  margin: z.number().min(0, SHARE).lt(1, "must be under 1: write 10 points as 0.10").optional(),
  floor: Share.optional(),
  /** The least mean of a metric. */
  floors: z.record(z.string(), Share).optional(),
  critical: z.array(z.coerce.string()).optional(),
  never: z.array(z.string()).optional(),
  budgets: z.record(z.string(), Share).optional(),
  cost: z.strictObject({ maxIncrease: z.number().nonnegative() }).optional(),
  latency: LatencyLimit.partial()
    .extend({ classes: z.record(z.string(), LatencyLimit).optional() })
    .optional(),
  /** What every judge must have shown against labelled rows. */
  calibration: z.strictObject({ minKappa: Share, minRows: z.int().positive().optional() }).optional(),
  /** How long the trials of a hosted model or an outside agent count. */
  maxAgeDays: z.number().positive().optional(),
});
export type Policy = z.infer<typeof Policy>;

export function maxAgeMs(policy: Policy): number {
  return Math.round((policy.maxAgeDays ?? 7) * DAY_MS);
}

/** The names that a policy can refer to. */
export interface Vocabulary {
  classes: ReadonlySet<string>;
  labels: ReadonlySet<string>;
  metrics: ReadonlySet<string>;
}

/** Refuses a rule about something that does not exist, since it could never fire. Classes match in any letter case. */
export function bindPolicy(policy: Policy, known: Vocabulary): Policy {
  const require = (key: string, kind: string, names: ReadonlySet<string>, name: string): string => {
    if (names.has(name)) return name;
    throw badInput("invalid_policy", `policy.${key}: no case has the ${kind} ${quote(name)}. ${suggest(name, names)}`);
  };
  const requireClass = (key: string, name: string): string =>
    [...known.classes].find((spelling) => nameKey(spelling) === nameKey(name)) ??
    require(key, "class", known.classes, name);

  for (const label of policy.never ?? []) require("never", "label", known.labels, label);
  for (const label of Object.keys(policy.budgets ?? {})) require("budgets", "label", known.labels, label);
  for (const metric of Object.keys(policy.floors ?? {})) require("floors", "metric", known.metrics, metric);
  const limits = Object.entries(policy.latency?.classes ?? {});
  const classes = Object.fromEntries(limits.map(([name, limit]) => [requireClass("latency.classes", name), limit]));
  return {
    ...policy,
    critical: policy.critical?.map((name) => requireClass("critical", name)),
    latency: policy.latency && { ...policy.latency, classes },
  };
}

/** Gives each class or tag the spelling that it first had, so that "Refund" and "refund" are one. */
export function spellingKeeper(): (name: string) => string {
  const spellings = new Map<string, string>();
  return (name) => {
    const key = nameKey(name);
    const spelling = spellings.get(key) ?? name;
    spellings.set(key, spelling);
    return spelling;
  };
}
