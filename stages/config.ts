import * as z from "zod";
import { Concurrency } from "../evals/in-parallel.ts";
import { ownValue } from "../registry/fields.ts";
import { CanaryKeys, type RolloutStep, ShadowKeys } from "../registry/rollout-plan.ts";
import { Url, VariableName } from "../registry/secrets.ts";
import { DAY_MS } from "../registry/time.ts";

export function deadlineMsOf({ deadlineDays = 7 }: Pick<RolloutStep, "deadlineDays">): number {
  return deadlineDays * DAY_MS;
}

const Percents = z
  .array(z.int().min(1).max(99))
  .min(1)
  .refine((steps) => steps.every((percent, index) => percent > (steps[index - 1] ?? 0)), "must rise");

const Stage = z
  .strictObject({
    shadow: ShadowKeys.nullish(),
    canary: CanaryKeys.extend({ steps: Percents.optional() }).nullish(),
  })
  .refine((stage) => Object.keys(stage).length === 1, "must be either shadow or canary")
  .refine(({ shadow, canary }) => {
    const { advanceOn, signOff } = shadow ?? canary ?? {};
    return advanceOn !== "time" || signOff;
  }, '"advanceOn: time" needs a signOff, since nothing else would stand behind it')
  .refine(({ shadow, canary }) => {
    const { advanceOn, minSeconds = 0, deadlineDays } = shadow ?? canary ?? {};
    return advanceOn !== "time" || minSeconds * 1000 < deadlineMsOf({ deadlineDays });
  }, "would reach its deadline before minSeconds has passed. Raise deadlineDays")
  .transform(({ shadow, canary }): RolloutStep[] => {
    if (shadow !== undefined) return [{ stage: "shadow", ...shadow }];
    const { steps = [5, 25, 50], ...keys } = canary ?? {};
    return steps.map((percent) => ({ stage: "canary", percent, ...keys }));
  });

/** The steps between a passing verdict and going live. */
export const Stages = z
  .array(z.preprocess((stage) => (typeof stage === "string" ? { [stage]: {} } : stage), Stage))
  .prefault(["shadow", "canary"])
  .transform((stages) => stages.flat());
export type Stages = z.infer<typeof Stages>;

export const LiveSettings = z
  .strictObject({
    /** How long a bundle is watched after it is activated. */
    watchSeconds: z.number().nonnegative().max(31_536_000).default(3600),
    /** How long the text of live requests is kept. By default it is not. */
    keepTextDays: z.number().nonnegative().max(3650).default(0),
    keep: z.enum(["failures", "all"]).default("failures"),
    /** Shadow runs in flight at once, on each gateway. */
    shadowConcurrency: Concurrency.default(16),
    webhook: z.strictObject({ url: Url, secretEnv: VariableName.optional() }).optional(),
  })
  .prefault({});
export type LiveSettings = z.infer<typeof LiveSettings>;

/** The people in each role, by the names that the ledger knows them by. */
export const Roles = z.record(z.string(), z.array(z.string())).default({});
export type Roles = z.infer<typeof Roles>;

export function hasRole(roles: Roles, role: string, actor: string): boolean {
  return ownValue(roles, role)?.includes(actor) ?? false;
}
