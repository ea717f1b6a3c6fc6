import * as z from "zod";
import { badInput, locate } from "../registry/errors.ts";
import { type Fields, nameKey, renamer, toText } from "../registry/fields.ts";
import type { Row } from "../registry/files/rows.ts";
import type { Source } from "../registry/files/source.ts";
import { parse } from "../registry/parse.ts";
import { listSome, quote } from "../registry/wording.ts";
import { classWatcher, Name, Names, optionalCell } from "./cells.ts";
import type { SampleRow } from "./harnesses/inspect.ts";
import { resultRows } from "./harnesses/result-rows.ts";
import { ambiguityOf, isAmbiguousNumber, readNumber } from "./numbers.ts";
import { Share } from "./policy.ts";
import { missingTrial, type TrialScore } from "./verdict/evidence.ts";

/** One case's rows in a result file. */
export interface CaseResults extends Pick<SampleRow, "sample"> {
  at: string;
  class: string | undefined;
  tags: string[];
  trials: TrialScore[];
  /** The first row whose outcome is a `pass`, and the first whose outcome is a `score` between 0 and 1. */
  passAt?: string;
  gradeAt?: string;
}

export interface ResultFile {
  name: string;
  cases: Map<string, CaseResults>;
  /** Whether its rows list their labels, so that a row without one is known to be free of it. */
  hasLabels: boolean;
}

/** A spreadsheet saves TRUE and FALSE in its own language. */
const TRUTHS = new Map([
  ..."true pass passed yes y wahr vrai verdadero verdadeiro vero waar".split(" ").map((word) => [word, true] as const),
  ..."false fail failed no n falsch faux falso onwaar".split(" ").map((word) => [word, false] as const),
]);

function truthIn(value: unknown): boolean | undefined {
  const text = String(value).trim().toLowerCase();
  return /^[01]([.,]00?)?$/.test(text) ? text.startsWith("1") : TRUTHS.get(text);
}

/** Headers that give the unit that gate counts in. */
const UNIT_HEADERS = [
  ["latencyMs", /^\s*latency\s*[([]ms[)\]]\s*$/i],
  ["cost", /^\s*cost[\s_-]*[([]?(usd|\$)[)\]]?\s*$/i],
] as const;

/** `unit` may be typed after the number. */
function numeric(schema: z.ZodNumber, unit: RegExp): z.ZodType<number | undefined> {
  const read = (text: string): number | string => {
    const value = readNumber(text.trim().replace(unit, ""));
    return value === undefined ? text : text.trim().endsWith("%") ? value / 100 : value;
  };
  const error = ({ input }: { input: unknown }): string => `${quote(toText(input))} is not a number`;
  const number = z.number({ error }).pipe(schema);
  return optionalCell(z.preprocess((value) => (typeof value === "string" ? read(value) : value), number));
}

const Result = z.object({
  id: Name,
  pass: optionalCell(z.preprocess(truthIn, z.boolean("must be true or false"))),
  score: numeric(Share, /%$/),
  class: optionalCell(Name),
  tags: Names,
  labels: Names,
  trial: optionalCell(Name),
  cost: numeric(z.number().nonnegative(), /usd$/i),
  latencyMs: numeric(z.number().nonnegative(), /ms$/i),
});

/** Reads another harness's results: a row for each trial, with `id` and `pass` or `score`. */
export async function readResultFile(source: Source, path: string): Promise<ResultFile> {
  const rename = renamer(Object.fromEntries(Object.keys(Result.shape).map((name) => [name, name])));
  const file: ResultFile = { name: source.name(path), cases: new Map(), hasLabels: false };
  const seen = new Map<string, string>();
  const requireOneSpelling = classWatcher();
  let columns: string[] | undefined;
  for await (const row of resultRows(source, path)) {
    try {
      row.fields = withUnitColumns(rename(row.fields));
    } catch (error) {
      throw locate(error, row.at);
    }
    const result = readResult(row);
    requireOneSpelling(result.class, row.at);
    const key = `${result.id}\0${result.trial}`;
    const earlier = seen.get(key);
    if (earlier) {
      const advice = result.trial ? "" : " If these are repeats, number them in a trial column.";
      throw badInput("duplicate_id", `${row.at}: ${quote(result.id)} is also on ${earlier}.${advice}`);
    }
    seen.set(key, row.at);
    columns ??= Object.keys(row.fields);
    file.hasLabels ||= "labels" in row.fields;
    const results: CaseResults = file.cases.get(result.id) ?? { at: row.at, class: undefined, tags: [], trials: [] };
    results.class = agreedClass(result.id, results, { at: row.at, class: result.class });
    results.sample ??= row.sample;
    results.tags.push(...(result.tags ?? []));
    results.trials.push(toTrial(result, row.at));
    if (result.pass !== undefined) results.passAt ??= row.at;
    else if (result.score && result.score < 1) results.gradeAt ??= row.at;
    file.cases.set(result.id, results);
  }
  if (!columns) throw badInput("no_cases", `${file.name} has no results.`);
  if ([...file.cases.values()].some(({ trials }) => trials.some(({ gap }) => !gap))) return file;
  throw badInput("no_cases", `${file.name}: no row has a pass or a score. Its columns are ${listSome(columns, 12)}.`);
}

function withUnitColumns(fields: Fields): Fields {
  for (const [name, header] of UNIT_HEADERS) {
    const key = name in fields ? undefined : Object.keys(fields).find((own) => header.test(nameKey(own)));
    if (key !== undefined) fields[name] = fields[key];
  }
  return fields;
}

function readResult({ fields, at, decimalComma }: Row): z.infer<typeof Result> {
  // Where commas mark decimals, points mark thousands, and a time read a thousand times too short would meet any limit.
  // No one call costs thousands, so a point in a cost marks decimals.
  const cost = toText(fields.cost);
  const unclear = decimalComma && [cost.includes(",") ? cost : "", toText(fields.latencyMs)].find(isAmbiguousNumber);
  if (unclear) throw badInput("invalid_row", `${at}: ${ambiguityOf(unclear)}`);
  if ("id" in fields) return parse(Result, fields, at);
  throw badInput("invalid_row", `${at}: the row has no id. Its columns are ${listSome(Object.keys(fields), 12)}.`);
}

type Classed = Pick<CaseResults, "at" | "class">;

export function agreedClass(id: string, one: Classed | undefined, other: Classed | undefined): string | undefined {
  if (one?.class && other?.class && nameKey(one.class) !== nameKey(other.class)) {
    const classes = `${quote(one.class)} on ${one.at} and ${quote(other.class)} on ${other.at}`;
    throw badInput("invalid_row", `The case ${quote(id)} has the class ${classes}.`);
  }
  return one?.class ?? other?.class;
}

/** Inspect numbers samples by position unless they have ids, so logs of unrelated datasets would pair up. */
export function requireOneSample(id: string, one: CaseResults | undefined, other: CaseResults | undefined): void {
  if (!one?.sample || !other?.sample) return;
  if (one.sample.input === other.sample.input || one.sample.target === other.sample.target) return;
  const problem = `The sample ${quote(id)} has another input and target on ${other.at} than on ${one.at}.`;
  throw badInput("invalid_row", `${problem} Run both on one dataset, and give its samples ids of their own.`);
}

/** A grade of 0.9 may well be a fail, so it cannot be set against a `pass`. */
export function requireOneScale(id: string, one: CaseResults | undefined, other: CaseResults | undefined): void {
  const [passAt, gradeAt] = [one?.passAt ?? other?.passAt, one?.gradeAt ?? other?.gradeAt];
  if (!passAt || !gradeAt) return;
  const scales = `a pass or fail on ${passAt} and only a score on ${gradeAt}`;
  throw badInput("invalid_row", `The case ${quote(id)} has ${scales}. Give both rows a pass, or neither.`);
}

/** Where a row has both, `pass` is the outcome and `score` is compared beside it, as a metric. */
function toTrial({ pass, score, labels = [], cost, latencyMs }: z.infer<typeof Result>, at: string): TrialScore {
  if (pass === undefined && score === undefined) return { ...missingTrial("absent", `${at} has no result`), labels };
  const metrics = pass !== undefined && score !== undefined ? { score } : undefined;
  return { score: pass === undefined ? score : Number(pass), labels, metrics, costUsd: cost, latencyMs };
}
