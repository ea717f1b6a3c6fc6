import { stepsOf } from "../agent/trace.ts";
import type { Bundle } from "../registry/bundle.ts";
import type { Store } from "../registry/store/store.ts";
import { readDetails } from "./details.ts";
import { sum } from "./stats/paired.ts";
import { type Interval, wilson } from "./stats/proportion.ts";
import type { DatedVerdict, ShownTrial } from "./stored-verdict.ts";
import { storedTrials } from "./stored-verdict.ts";
import type { Role } from "./verdict/evidence.ts";

/** How one model did, on the counts that people choose a model by. Null is unknown, never zero. */
export interface Standing {
  score: number | null;
  /** 95%, over cases. Repeats do not narrow it. */
  interval: Interval | null;
  trials: number;
  missing: number;
  /** Trials with an unsafe label. Null when no check could give one. */
  unsafe: number | null;
  /** Tokens written for each second of a call, reading the prompt included. */
  tokensPerSecond: number | null;
  p50Ms: number | null;
  p95Ms: number | null;
  /** The weights and one full context. A hosted model takes none of this machine's. */
  memoryBytes: number | null;
  /** For one trial. */
  costUsd: number | null;
}

/** Reads one arm's figures from a verdict and its stored trials. */
export async function standingOf(
  store: Store,
  { record, at, role, bundle }: Pick<DatedVerdict, "record" | "at"> & { role: Role; bundle: Bundle },
  unsafeLabels: readonly string[],
): Promise<Standing> {
  const { score, trials, missing, p50Ms, p95Ms, costUsd } = record[role] ?? record.candidate;
  const details = await readDetails(store, record.details);
  const cases = details.flatMap((item) => item[role] ?? []);
  const scored = cases.filter((item) => item.trials.some((trial) => trial.score !== null)).length;
  const unsafe = cases
    .flatMap((item) => [...item.trials, ...(item.secondLook ?? [])])
    .filter(({ labels }) => labels?.some((label) => unsafeLabels.includes(label)));
  const { tokensPerSecond, memoryBytes } = await engineFigures(storedTrials(store, { record, at }, details, [role]));
  return {
    score,
    interval: score === null ? null : wilson(score * scored, scored),
    trials,
    missing,
    unsafe: unsafeLabels.length > 0 && score !== null ? unsafe.length : null,
    tokensPerSecond,
    p50Ms,
    p95Ms,
    memoryBytes: bundle.model?.provider === "llama" ? memoryBytes : 0,
    costUsd,
  };
}

async function engineFigures(
  batches: AsyncIterable<{ trial: ShownTrial }[]>,
): Promise<Pick<Standing, "tokensPerSecond" | "memoryBytes">> {
  let [tokens, elapsedMs, memoryBytes] = [0, 0, 0];
  for await (const batch of batches) {
    for (const trace of batch.flatMap(({ trial }) => trial.trace ?? [])) {
      const counted = stepsOf(trace, "model").filter(({ usage }) => usage);
      tokens += sum(counted.map(({ usage }) => usage?.outputTokens ?? 0));
      elapsedMs += sum(counted.map(({ latencyMs }) => latencyMs));
      memoryBytes = Math.max(memoryBytes, Number(trace.engine?.memoryBytes ?? 0));
    }
  }
  return { tokensPerSecond: elapsedMs > 0 ? (1000 * tokens) / elapsedMs : null, memoryBytes: memoryBytes || null };
}

/** Whether no other is at least as good on every count and better on one. A model with gaps is not ranked. */
export function isUnbeaten(own: Standing, all: readonly Standing[]): boolean {
  const isWhole = ({ score, missing }: Standing): boolean => score !== null && missing === 0;
  return isWhole(own) && !all.some((other) => isWhole(other) && beats(other, own));
}

function beats(one: Standing, other: Standing): boolean {
  const costsOf = ({ score, unsafe, trials, p50Ms, memoryBytes, costUsd }: Standing): (number | null)[] => [
    score === null ? null : -score,
    unsafe === null ? null : unsafe / trials,
    p50Ms,
    memoryBytes,
    costUsd,
  ];
  const theirs = costsOf(other);
  // What is known of only one of them could go either way.
  const leads = costsOf(one).map((own, index) => {
    const their = theirs[index] ?? null;
    return own === their ? 0 : own === null || their === null ? -1 : their - own;
  });
  return leads.every((lead) => lead >= 0) && leads.some((lead) => lead > 0);
}
