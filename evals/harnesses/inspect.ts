import * as z from "zod";
import { canonicalJson, shortHash } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { type Fields, isFields } from "../../registry/fields.ts";
import type { Row } from "../../registry/files/rows.ts";
import { parse } from "../../registry/parse.ts";
import { chooseColumn } from "./column.ts";

const Id = z.union([z.string(), z.number()]);

export const InspectSample = z.object({
  id: Id,
  epoch: z.int(),
  input: z.unknown().optional(),
  target: z.unknown().optional(),
  scores: z.record(z.string(), z.object({ value: z.unknown() })).nullish(),
  metadata: z.object({ class: z.unknown().optional() }).nullish(),
  error: z.unknown().optional(),
  invalidation: z.unknown().optional(),
  working_time: z.number().nullish(),
  model_usage: z.record(z.string(), z.object({ total_cost: z.number().nullish() })).nullish(),
});
export type InspectSample = z.infer<typeof InspectSample>;

/** A row, with hashes of what its sample asked and expected. */
export interface SampleRow extends Row {
  sample?: { input: string; target: string } | undefined;
}

const Log = z.object({
  eval: z.object({
    dataset: z.object({ sample_ids: z.array(Id).nullish() }),
    config: z.object({ epochs: z.int().min(1).max(1000).nullish() }),
  }),
  samples: z.array(InspectSample).nullish(),
});

/** As Inspect's own `value_to_float` reads them: correct, partial, incorrect and no answer. */
const GRADES = new Map<unknown, number>([
  ...Object.entries({ C: 1, P: 0.5, I: 0, N: 0, yes: 1, no: 0, true: 1, false: 0 }),
  [true, 1],
  [false, 0],
]);

export function isInspectLog(document: unknown): boolean {
  return isFields(document) && isFields(document.eval) && "task" in document.eval;
}

/** A row for each sample and epoch that was due, so that a run which stopped early shows its gaps. */
export function inspectRows(document: unknown, name: string, wanted: string | undefined): SampleRow[] {
  const { eval: run, samples } = parse(Log, document, name);
  if (!samples?.length) throw badInput("no_cases", `${name} holds no samples. Run Inspect without --no-log-samples.`);
  const scorers = [...new Set(samples.flatMap((sample) => [...scoresOf(sample).keys()]))];
  const scorer = scorers[chooseColumn(name, "scorer", scorers, wanted)] ?? "";
  const rows = new Map<string, SampleRow>();
  const add = (id: string | number, trial: number, fields: Fields, sample?: SampleRow["sample"]): void => {
    const at = `${name}, sample ${id}, epoch ${trial}`;
    rows.set(at, { at, fields: { id, trial, score: null, ...fields }, sample });
  };
  for (const id of run.dataset.sample_ids ?? []) {
    for (let epoch = 1; epoch <= (run.config.epochs ?? 1); epoch++) add(id, epoch, {});
  }
  for (const sample of samples) {
    add(sample.id, sample.epoch, { class: sample.metadata?.class, ...outcomeOf(sample, scorer) }, hashesOf(sample));
  }
  return [...rows.values()];
}

/** Inspect gives each message a fresh id, so only its content counts. */
function hashesOf({ input, target = "" }: InspectSample): SampleRow["sample"] {
  const asked = [input].flat().map((message) => (isFields(message) ? message.content : message) ?? "");
  return { input: shortHash(canonicalJson(asked)), target: shortHash(canonicalJson(target)) };
}

/** A scorer that gives several values counts as one scorer for each. */
function scoresOf({ scores }: InspectSample): Map<string, unknown> {
  return new Map(
    Object.entries(scores ?? {}).flatMap(([name, { value }]): [string, unknown][] =>
      isFields(value) ? Object.entries(value).map(([key, inner]) => [`${name}.${key}`, inner]) : [[name, value]],
    ),
  );
}

function outcomeOf(sample: InspectSample, scorer: string): Fields {
  if (sample.error || sample.invalidation) return {};
  const value = scoresOf(sample).get(scorer);
  const costs = Object.values(sample.model_usage ?? {}).map(({ total_cost }) => total_cost ?? Number.NaN);
  const cost = costs.length > 0 ? costs.reduce((total, part) => total + part) : Number.NaN;
  return {
    score: GRADES.get(value) ?? value,
    cost: Number.isNaN(cost) ? undefined : cost,
    latencyMs: sample.working_time == null ? undefined : sample.working_time * 1000,
  };
}
