import { percent } from "../evals/verdict/figures.ts";
import type { Metric } from "../registry/rollout-plan.ts";
import { count, quote } from "../registry/wording.ts";
import { Contest, type Shares } from "./contest.ts";
import type { Arm, Observation, Reading } from "./observation.ts";
import type { Phase } from "./phase.ts";
import { Series, type Summary } from "./summary.ts";

export const ERRORS_IN_A_ROW = 20;
const ARMS = ["control", "candidate"] as const;
export const FAILURES: Record<Metric, string> = {
  error: "errors",
  check: "failed checks",
  feedback: "bad feedback",
  guard: "guard firings",
  slow: "slow replies",
  cost: "costly replies",
};

/** One key on one arm. Most keys never fail, so their counts are made only when they do. */
interface Visits {
  requests: number;
  counts?: Map<Metric, Shares>;
}

interface Key extends Partial<Record<Arm, Visits>> {
  firstMs: number;
  /** Its place in the order of arrival. */
  place: number;
  isSignalled?: true;
  /** Runs whose feedback has been counted. */
  rated?: Set<string>;
}

/** Folds a phase's observations into its evidence, with the same small amount of work for each. */
export class Tally {
  readonly #phase: Phase;
  readonly #contests: Map<Metric, Contest>;
  readonly #series: Series;
  readonly #keys = new Map<string, Key>();
  /** In order of arrival. Those before `#settled` are frozen. */
  readonly #arrivals: Key[] = [];
  #settled = 0;
  readonly #counts = {
    requests: { control: 0, candidate: 0 },
    keys: { control: 0, candidate: 0 },
    signalled: 0,
    agreed: 0,
    uncounted: { keyless: 0, filtered: 0, shed: 0, held: 0 },
  };
  #streak = { errors: 0, isControlWell: false };
  #harm: Summary["harm"] = null;

  constructor(phase: Phase) {
    this.#phase = phase;
    this.#series = new Series(phase.sinceMs);
    this.#contests = new Map(phase.gauge.metrics.map((metric) => [metric, new Contest(metric, phase)]));
  }

  add(observation: Observation): void {
    this.settle(observation.at);
    if (observation.kind === "uncounted") {
      this.#counts.uncounted[observation.why] += 1;
      return;
    }
    let key = this.#keys.get(observation.key);
    if (!key) {
      key = { firstMs: observation.at, place: this.#arrivals.length };
      this.#keys.set(observation.key, key);
      this.#arrivals.push(key);
    }
    if (observation.kind === "feedback") {
      if (key.rated?.has(observation.run)) return;
      // Praise can be taken back, and a complaint counts once.
      if (!observation.good) key.rated = (key.rated ?? new Set()).add(observation.run);
      if (observation.arm === "candidate") this.#signal(key);
      if (!observation.good) this.#count(this.#visits(key, observation.arm), observation.arm, "feedback", true);
      return;
    }
    if (observation.agreed) this.#counts.agreed += 1;
    for (const arm of ARMS) {
      const reading = observation[arm];
      if (reading) this.#read(key, arm, reading, observation.at);
    }
    if (this.#phase.stage === "shadow" && this.#phase.gauge.exact)
      for (const contest of this.#contests.values()) this.#lookAt(contest);
  }

  /** Freezes the keys that first came long enough ago, and feeds each to the bets once. */
  settle(nowMs: number): void {
    for (
      let key = this.#arrivals[this.#settled];
      key && key.firstMs + this.#phase.settleMs <= nowMs;
      key = this.#arrivals[++this.#settled]
    ) {
      for (const contest of this.#contests.values()) {
        const candidate = sharesOf(key.candidate, contest.name);
        contest.keySettled(sharesOf(key.control, contest.name), candidate);
        if (candidate?.failed) this.#lookAt(contest);
      }
    }
  }

  get harm(): Summary["harm"] {
    return this.#harm;
  }

  summary(): Summary {
    const pairs = this.#counts.requests.candidate;
    const contests = [...this.#contests.values()];
    return {
      ...structuredClone(this.#counts),
      unsettled: this.#arrivals.length - this.#settled,
      harm: this.#harm,
      metrics: contests.map((contest) => ({
        name: contest.name,
        rates: { control: this.#rate(contest, "control"), candidate: this.#rate(contest, "candidate") },
        towardsRollback: Math.min(1, contest.towardsRollback(pairs)),
        ...contest.advance(pairs),
      })),
      controlRates: Object.fromEntries(
        contests.flatMap(({ name, controlRate }) => (controlRate ? [[name, controlRate]] : [])),
      ),
      series: this.#series.buckets,
    };
  }

  #read(key: Key, arm: Arm, reading: Reading, atMs: number): void {
    const visits = this.#visits(key, arm);
    visits.requests += 1;
    this.#counts.requests[arm] += 1;
    this.#series.add(atMs, arm, reading);
    if (reading.checked && arm === "candidate") this.#signal(key);
    if (reading.never && arm === "candidate" && this.#harm?.code !== "never") {
      this.#harm = {
        code: "never",
        message: `A live reply got the label ${quote(reading.never)}, which must never occur.`,
      };
    }
    for (const metric of reading.failed ?? []) this.#count(visits, arm, metric, true);
    for (const metric of reading.unknown ?? []) this.#count(visits, arm, metric, false);

    const isError = reading.failed?.includes("error") ?? false;
    if (arm === "control") this.#streak.isControlWell = !isError;
    else if (isError) this.#streak.errors += 1;
    else this.#streak = { errors: 0, isControlWell: false };
    if (this.#streak.errors >= ERRORS_IN_A_ROW && (this.#streak.isControlWell || this.#phase.stage === "watch")) {
      this.#harm ??= { code: "errors", message: `It gave ${ERRORS_IN_A_ROW} errors in a row.` };
    }
  }

  #visits(key: Key, arm: Arm): Visits {
    if (!key[arm]) this.#counts.keys[arm] += 1;
    key[arm] ??= { requests: 0 };
    return key[arm];
  }

  /** What is said of a key after it froze never reaches the bet that advances, and so cannot stand behind it. */
  #signal(key: Key): void {
    if (key.place < this.#settled) return;
    if (!key.isSignalled) this.#counts.signalled += 1;
    key.isSignalled = true;
  }

  #count(visits: Visits, arm: Arm, metric: Metric, isFailure: boolean): void {
    const contest = this.#contests.get(metric);
    if (!contest) return;
    visits.counts ??= new Map();
    const counts = visits.counts.get(metric) ?? { failed: 0, doubt: 0 };
    visits.counts.set(metric, counts);
    for (const sums of [counts, contest.requests[arm]]) {
      sums.doubt += 1;
      sums.failed += Number(isFailure);
    }
    if (!isFailure || counts.failed > 1) return;
    contest.keyFailed(arm);
    if (arm === "candidate" && this.#phase.stage === "canary") this.#lookAt(contest);
  }

  /** Harm stays found, so that it does not matter when the controller next looks. */
  #lookAt(contest: Contest): void {
    const { requests, keys } = this.#counts;
    if (this.#harm || contest.towardsRollback(requests.candidate) < 1) return;
    const usual =
      this.#phase.stage === "watch"
        ? `at most ${percent(this.#phase.rates[contest.name])} before`
        : `${percent(this.#rate(contest, "control"))} on the active bundle`;
    const seen = `${percent(this.#rate(contest, "candidate"))} of its requests, from ${count(keys.candidate, "key")}`;
    this.#harm = { code: "regression", message: `It had ${FAILURES[contest.name]} on ${seen}, against ${usual}.` };
  }

  #rate(contest: Contest, arm: Arm): number | null {
    const requests = this.#counts.requests[arm];
    return requests === 0 ? null : Math.min(1, contest.requests[arm].failed / requests);
  }
}

function sharesOf(visits: Visits | undefined, metric: Metric): Shares | undefined {
  if (!visits?.requests) return undefined;
  const { failed = 0, doubt = 0 } = visits.counts?.get(metric) ?? {};
  return { failed: Math.min(1, failed / visits.requests), doubt: Math.min(1, doubt / visits.requests) };
}
