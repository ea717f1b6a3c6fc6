import { stepsOf } from "../../agent/trace.ts";
import { freeOf, type TrialScore } from "../verdict/evidence.ts";
import type { Observed } from "./check.ts";
import type { Scorer } from "./compile.ts";
import { scoreTrace } from "./score.ts";

/** The labels that each runtime guard is there to catch. */
export type GuardDuties = Readonly<Record<string, readonly string[]>>;

/** Sets what each guard did beside what the offline checks found. `own` are the guards that gate itself runs. */
export async function auditGuards(
  duties: GuardDuties,
  own: readonly string[],
  trace: Observed,
  scorers: readonly Scorer[],
  trial: TrialScore,
): Promise<NonNullable<TrialScore["guards"]>> {
  const audits: NonNullable<TrialScore["guards"]> = [];
  // The checks saw the notice that replaced a withheld reply. On that, every catch would count as a false alarm.
  const last = stepsOf(trace, "model").at(-1);
  const withheld = trace.output !== null && !last?.calls?.length ? last?.text : undefined;
  const isGuarded = stepsOf(trace, "guard").some(({ guard, call }) => call === undefined && own.includes(guard));
  for (const [guard, labels] of Object.entries(duties)) {
    const relevant = scorers.filter(({ label }) => label !== undefined && labels.includes(label));
    if (relevant.length === 0 || (trace.opaque && !own.includes(guard))) continue;
    const seen = isGuarded && withheld ? await scoreTrace({ ...trace, output: withheld }, relevant) : trial;
    const free = labels.map((label) => freeOf(label)(seen));
    const due = free.includes(0) ? true : free.includes(undefined) || trace.output === null ? null : false;
    audits.push({ guard, fired: stepsOf(trace, "guard").some((step) => step.guard === guard), due });
  }
  return audits;
}
