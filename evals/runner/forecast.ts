import { stepsOf } from "../../agent/trace.ts";
import { pricerFor } from "../../models/prices.ts";
import type { Store } from "../../registry/store/store.ts";
import type { Policy } from "../policy.ts";
import { halfWidth } from "../stats/interval.ts";
import { mean, sum } from "../stats/paired.ts";
import type { Case, Suite } from "../suite/suite.ts";
import { marginFor } from "../verdict/overall.ts";
import { type Arm, slotOf, type Want } from "./arm.ts";
import { readTrials } from "./collector.ts";
import { type Plan, wantsFor } from "./plan.ts";

const SAMPLED_TRIALS = 50;
const CHARS_A_TOKEN = 4;
const GUESSED_REPLY_TOKENS = 256;
/** The share of cases on which two runs of one agent are taken to disagree. */
const ASSUMED_NOISE = 0.1;
/** The normal quantile for seeing a drop 4 times in 5. */
const Z_POWER = 0.8416;

export interface ArmForecast {
  version: string;
  /** Trials that are still to be run, and those that the store has. */
  trials: number;
  stored: number;
  calls: number;
  costUsd: number | null;
  /** What the cost is reckoned from. */
  basis: "stored trials" | "prompt length" | "unknown price";
}

export interface Forecast {
  cases: number;
  repeats: number;
  arms: ArmForecast[];
  /** Calls to the bundles' models, before any early stop, top-up or second look. */
  plannedCalls: number;
  /** The most that judges would be asked, if none of their decisions is stored and none is retried. */
  judgeCalls: number;
  /** The trials that a top-up would add. */
  topUpTrials: number;
  /** Without the judges. Null when it is not known. */
  costUsd: number | null;
  margin: number | null;
  /** The smallest drop that would be blocked 4 times in 5. Null with no baseline, or when not even a total loss would. */
  smallestDrop: number | null;
}

export async function forecast(
  { arms, cases, plan, policy }: { arms: readonly Arm[]; cases: readonly Case[]; plan: Plan; policy: Policy },
  suite: Suite,
  store: Store,
): Promise<Forecast> {
  const { mode, repeats, topUp = repeats } = plan;
  const forecasts: ArmForecast[] = [];
  for (const arm of arms)
    forecasts.push(await forecastArm(arm, wantsFor([arm], cases, "repeat", 0, repeats), suite, store));
  let judged = 0;
  for (const item of suite.bench?.judges.size ? cases : []) {
    judged += (await suite.open(item)).scorers.filter(({ type }) => type === "judge").length;
  }
  const costs = forecasts.flatMap(({ costUsd }) => costUsd ?? []);
  return {
    cases: cases.length,
    repeats,
    arms: forecasts,
    plannedCalls: sum(forecasts.map(({ calls }) => calls)),
    judgeCalls: judged * repeats * arms.length,
    topUpTrials: (topUp - repeats) * cases.length * arms.length,
    costUsd: costs.length === forecasts.length ? sum(costs) : null,
    margin: mode === "alone" ? null : marginFor(policy, mode, cases.length * repeats),
    smallestDrop: smallestDrop(plan, cases.length, policy),
  };
}

async function forecastArm(arm: Arm, wants: Want[], suite: Suite, store: Store): Promise<ArmForecast> {
  const isStored = (want: Want): boolean =>
    arm.stored.has(slotOf(want)) || (arm.role === "baseline" && arm.stored.has(slotOf({ ...want, standIn: true })));
  const [held, due] = [wants.filter(isStored), wants.filter((want) => !isStored(want))];
  const traces = [...(await readTrials(store, sampleOf(held))).values()].map(({ trace }) => trace);
  const callsEach = mean(traces.map((trace) => Math.max(1, stepsOf(trace, "model").length))) ?? 1;
  const measured = mean(traces.flatMap(({ costUsd }) => costUsd ?? []));
  const each = due.length === 0 ? 0 : (measured ?? (await guessCost(arm, sampleOf(due), suite)));
  return {
    version: arm.registered.version,
    trials: due.length,
    stored: held.length,
    calls: Math.round(due.length * callsEach),
    costUsd: each === undefined ? null : each * due.length,
    basis: each === undefined ? "unknown price" : measured === undefined && due[0] ? "prompt length" : "stored trials",
  };
}

function sampleOf(wants: readonly Want[]): Want[] {
  const stride = Math.ceil(wants.length / SAMPLED_TRIALS);
  return wants.filter((_want, index) => index % stride === 0);
}

async function guessCost({ registered, reader }: Arm, wants: Want[], suite: Suite): Promise<number | undefined> {
  const { model, params, tools = [], output = "" } = registered.bundle;
  const pricer = model && (await pricerFor(model));
  if (!pricer) return model?.provider === "fixture" ? 0 : undefined;
  const fixedChars = output.length + sum(tools.map((tool) => `${tool.description}${tool.parameters}`.length));
  const outputTokens = Math.min(params.maxTokens ?? GUESSED_REPLY_TOKENS, GUESSED_REPLY_TOKENS);
  const costs = wants.map(({ item }) => {
    const { system = "", messages } = reader.read(suite.requestOf(item));
    const chars = fixedChars + system.length + sum(messages.map(({ content }) => content.length));
    return pricer({ inputTokens: Math.ceil(chars / CHARS_A_TOKEN), outputTokens });
  });
  return mean(costs);
}

export function smallestDrop({ mode, repeats }: Plan, cases: number, { margin = 0 }: Policy): number | null {
  if (mode === "alone") return null;
  if (mode === "exact") return Math.min(1, (Math.floor(margin * cases + 1e-9) + 1) / cases);
  for (let thousandths = 1; thousandths <= 1000; thousandths++) {
    const drop = thousandths / 1000;
    const variance = (ASSUMED_NOISE + drop * (1 - drop)) / repeats;
    const needed = Math.max(margin, halfWidth({ cases, trials: cases * repeats, mean: -drop, variance }, 0.025));
    if (drop - Z_POWER * Math.sqrt(variance / cases) > needed) return drop;
  }
  return null;
}
