import type { Registered } from "../../registry/bundle.ts";
import { count } from "../../registry/wording.ts";
import type { Policy } from "../policy.ts";
import type { Case } from "../suite/suite.ts";
import type { Evidence, PartialRun } from "../verdict/evidence.ts";
import { points } from "../verdict/figures.ts";
import { isShownSafe, marginFor } from "../verdict/overall.ts";
import { FEWEST_CASES_TO_STOP } from "../verdict/partial.ts";
import { type Arm, slotOf, storedRepeats, type Want } from "./arm.ts";
import type { Series } from "./slots.ts";

const MOST_CASES_WITH_REPEATS = 200;
const MOST_CASES_TOPPED_UP = 60;
const DEFAULT_REPEATS = 3;
const TOPPED_UP_REPEATS = 10;

interface Asked {
  repeats?: number | undefined;
  subset?: string | undefined;
  stopEarly?: boolean | undefined;
}

export interface Plan {
  mode: Evidence["mode"];
  repeats: number;
  /** What an inconclusive result is topped up to, if anything. */
  topUp: number | undefined;
  stopsEarly: boolean;
  partial: PartialRun | undefined;
}

/** A subset gets the whole suite's repeats and no top-up. More would be stored, and then be due on every case. */
export function planRun(
  candidate: Arm,
  baseline: Registered | undefined,
  cases: number,
  policy: Policy,
  { repeats: asked, subset, stopEarly = true }: Asked,
): Plan {
  const { bundle, digest } = candidate.registered;
  const isDeterministic = bundle.deterministic && (baseline?.bundle.deterministic ?? true);
  const mode = !baseline ? "alone" : isDeterministic || baseline.digest === digest ? "exact" : "sampled";
  const partial: Plan["partial"] = subset === undefined ? undefined : { cause: "subset", of: cases, subset };
  if (isDeterministic) return { mode, repeats: 1, topUp: undefined, stopsEarly: false, partial };

  const isDefault = asked === undefined && policy.repeats === undefined;
  const usual = cases <= MOST_CASES_WITH_REPEATS ? DEFAULT_REPEATS : 1;
  // Repeats only add. Asking for fewer than were run would be a way to drop bad trials, or to forget gaps.
  const repeats = Math.max(isDefault ? usual : (asked ?? 1), policy.repeats ?? 1, storedRepeats(candidate));
  const isWholeSample = mode === "sampled" && !partial;
  const stopsEarly = stopEarly && isWholeSample && cases >= FEWEST_CASES_TO_STOP;
  const topsUp = isDefault && isWholeSample && cases <= MOST_CASES_TOPPED_UP && repeats < TOPPED_UP_REPEATS;
  return { mode, repeats, topUp: topsUp ? TOPPED_UP_REPEATS : undefined, stopsEarly, partial };
}

/** Says so if even a candidate that matches the baseline on every trial could not pass. */
export function marginWarning({ mode, repeats, topUp }: Plan, cases: number, policy: Policy): string | undefined {
  const trials = cases * (topUp ?? repeats);
  if (mode !== "sampled" || isShownSafe({ cases, trials, mean: 0, variance: 0 }, policy)) return undefined;
  const size = `${count(cases, "case")} with ${count(topUp ?? repeats, "repeat")}`;
  const margin = points(marginFor(policy, mode, trials));
  return `${size} cannot reach a margin of ${margin}: only a candidate that does better can pass. Add cases or repeats.`;
}

/** A case's trials are together and the arms take turns to go first, so that drift falls on both alike. */
export function wantsFor(
  arms: readonly Arm[],
  cases: readonly Case[],
  series: Series,
  from: number,
  to: number,
): Want[] {
  const turns = [arms, arms.toReversed()];
  const wants: Want[] = [];
  for (const item of cases) {
    for (let repeat = from; repeat < to; repeat++) {
      for (const arm of turns[(item.index + repeat) % 2] ?? arms) wants.push({ arm, item, series, repeat });
    }
  }
  return wants;
}

export function repeatWants(
  arms: readonly Arm[],
  cases: readonly Case[],
  plan: Plan,
  from: number,
  to: number,
): Want[] {
  const beyond = plan.mode === "sampled" ? arms.flatMap((arm) => storedBeyond(arm, cases, to)) : [];
  return [...wantsFor(arms, cases, "repeat", from, to), ...beyond];
}

/** The repeats that an arm has beyond the plan, up to each case's first gap. Every stored trial counts. */
function storedBeyond(arm: Arm, cases: readonly Case[], from: number): Want[] {
  const wants: Want[] = [];
  for (const item of arm.stored.size > 0 ? cases : []) {
    let want: Want = { arm, item, series: "repeat", repeat: from };
    for (; arm.stored.has(slotOf(want)); want = { ...want, repeat: want.repeat + 1 }) wants.push(want);
  }
  return wants;
}
