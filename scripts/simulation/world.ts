import { inputReader } from "../../agent/input.ts";
import type { Policy } from "../../evals/policy.ts";
import type { Arm } from "../../evals/runner/arm.ts";
import { type Gathered, gather, type TrialSource } from "../../evals/runner/gather.ts";
import { planRun } from "../../evals/runner/plan.ts";
import type { Case } from "../../evals/suite/suite.ts";
import type { CaseEvidence, Role } from "../../evals/verdict/evidence.ts";
import type { Bundle } from "../../registry/bundle.ts";

/** Cases nearly always pass, or nearly always fail, or are a toss-up. Two runs disagree on 10% of them. */
const KINDS = [
  { share: 0.7, passRate: 0.98 },
  { share: 0.168, passRate: 0.02 },
  { share: 0.132, passRate: 0.5 },
];
const CLASSES = ["critical", "b", "c", "d", "e"];
/** Trials that are in flight when an early stop is noticed, at the default concurrency. They are paid for. */
const IN_FLIGHT = 8;
const BUNDLE: Bundle = { params: {}, inputs: [], limits: {}, deterministic: false, code: {} };

export type Random = () => number;

/** Mulberry32. */
export function seeded(seed: number): Random {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
}

export interface Scenario {
  cases: number;
  /** The candidate's true loss on these cases. */
  drop: number;
  margin?: number | undefined;
}

export interface Simulated extends Gathered {
  calls: number;
  /** The calls that every case's planned repeats would take. */
  planned: number;
}

function drawPassRate(random: Random): number {
  let left = random();
  for (const { share, passRate } of KINDS) {
    left -= share;
    if (left < 0) return passRate;
  }
  return 0.5;
}

/** The candidate loses the same share of its passes on every case. */
function drawRates(scenario: Scenario, random: Random): Record<Role, number[]> {
  const baseline = Array.from({ length: scenario.cases }, () => drawPassRate(random));
  const score = baseline.reduce((total, rate) => total + rate) / scenario.cases;
  if (score <= scenario.drop) return drawRates(scenario, random);
  return { baseline, candidate: baseline.map((rate) => rate * (1 - scenario.drop / score)) };
}

function armFor(role: Role): Arm {
  const registered = { version: role, digest: role, bundle: BUNDLE };
  return {
    role,
    registered,
    reader: inputReader(BUNDLE),
    shelf: { subject: role, sinceMs: 0 },
    keys: [],
    stored: new Set(),
  };
}

/** One evaluation through gate's own planning, gathering and rules. Only the trials are made up. */
export async function simulate(scenario: Scenario, random: Random): Promise<Simulated> {
  const rates = drawRates(scenario, random);
  const cases = rates.baseline.map((_rate, index): Case => {
    const names = { id: String(index), class: CLASSES[index % CLASSES.length], tags: [], labels: [], metrics: [] };
    return { ...names, index, at: "", folder: "" };
  });
  const evidence = cases.map((item): CaseEvidence => ({ ...item, baseline: [], candidate: [] }));
  let calls = 0;
  const source: TrialSource = {
    cases: evidence,
    isCapped: false,
    async collect(wants, isEnough) {
      for (const { arm, item, series, repeat } of wants) {
        const found = evidence[item.index];
        if (!found || isEnough?.()) {
          calls += IN_FLIGHT;
          return;
        }
        if (series === "look") found.secondLook ??= { baseline: [], candidate: [] };
        const score = Number(random() < (rates[arm.role][item.index] ?? 0));
        (series === "look" && found.secondLook ? found.secondLook : found)[arm.role][repeat] = { score, labels: [] };
        calls += 1;
      }
    },
  };
  const policy: Policy = { critical: ["critical"], margin: scenario.margin };
  const [baseline, candidate] = [armFor("baseline"), armFor("candidate")];
  const plan = planRun(candidate, baseline.registered, cases.length, policy, {});
  const gathered = await gather(source, [baseline, candidate], cases, plan, policy);
  return { ...gathered, calls, planned: 2 * cases.length * plan.repeats };
}
