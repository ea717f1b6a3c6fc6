import { resolve } from "node:path";
import { type Check, compileCheck } from "../../evals/checks/compile.ts";
import { Sample, scoreSample } from "../../evals/checks/sample.ts";
import { Concurrency, DEFAULT_CONCURRENCY, inParallel } from "../../evals/in-parallel.ts";
import { Bench } from "../../evals/judges/bench.ts";
import { saveCalibration, shortfallOf } from "../../evals/judges/calibration.ts";
import type { Labelled, LabelOptions } from "../../evals/judges/labelled.ts";
import { cell, labelledRows, placeOf } from "../../evals/judges/labelled.ts";
import { type Agreement, agreementOf, type Comparison, flagReader } from "../../evals/judges/measure.ts";
import type { Progress } from "../../evals/runner/collector.ts";
import { openCheckBook } from "../../evals/suite/check-book.ts";
import { canonicalJson, digestOf } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { isFields, toText } from "../../registry/fields.ts";
import { readYaml } from "../../registry/files/yaml.ts";
import { parse } from "../../registry/parse.ts";
import { clip, count, quote, suggest } from "../../registry/wording.ts";
import type { Workspace } from "../workspace.ts";

export interface CalibrateOptions extends LabelOptions {
  /** One of `suite.checks` by its label, metric or type, or a YAML file that holds a check. The default is the judge. */
  check?: string | undefined;
  /** The column of replies. The default is `output`. */
  output?: string | undefined;
  concurrency?: number | undefined;
  /** Writes the judge's decisions to its file. */
  record?: boolean | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
}

export interface CalibrateResult extends Agreement {
  check: string;
  /** The digest of the judge that this now stands for. Null for any other check. */
  judge: string | null;
  /** Rows that the check's `when` left out. */
  skipped: number;
  /** Why the judge does not meet `policy.calibration`. */
  shortfall: string | null;
  calls: number;
  next: string;
}

const NEXT = "gate evaluate <bundle>";

/** Measures decisions that were made elsewhere, and are in the column `predicted`. It needs no project. */
export async function calibrateColumn(
  file: string,
  options: LabelOptions & { predicted: string; cwd?: string | undefined },
): Promise<CalibrateResult> {
  const { predicted, positive } = options;
  const rows = await labelledRows(resolve(options.cwd ?? "."), file, options, [predicted]);
  const isFlagged = flagReader(positive);
  const compared = rows.map(({ row, due }): Comparison => {
    const flagged = cell(row, predicted, isFlagged);
    return { ...placeOf(row), due, flagged, why: cell(row, predicted, toText), output: undefined };
  });
  return { check: predicted, judge: null, ...agreementOf(compared), skipped: 0, shortfall: null, calls: 0, next: NEXT };
}

/** Runs one check on labelled replies. A judge's result is stored, for reports and for `policy.calibration`. */
export async function calibrate(
  workspace: Workspace,
  file: string,
  options: CalibrateOptions = {},
): Promise<CalibrateResult> {
  parse(Concurrency.optional(), options.concurrency, "concurrency");
  const rows = await labelledRows(workspace.cwd, file, options, []);
  const bench = new Bench(workspace);
  bench.heedsAdjudications = false;
  try {
    const check = await findCheck(workspace, bench, options.check);
    if (options.record) bench.requireFiles();
    const compared = await runCheck(check, rows, options);
    if (options.record) await bench.record();
    const agreement = agreementOf(compared);
    const [judge] = bench.judges.keys();
    const labels = digestOf(canonicalJson(rows.map(({ row, due }) => [row.fields, due])));
    const calibration = { rows: agreement.rows, kappa: agreement.strictKappa, labels };
    if (judge) await saveCalibration(workspace, judge, calibration);
    const { label, metric, type } = check.definition;
    return {
      check: label ?? metric ?? type,
      judge: judge ?? null,
      ...agreement,
      skipped: rows.length - compared.length,
      shortfall: (judge && shortfallOf(calibration, workspace.project.policy)) || null,
      calls: bench.calls,
      next: NEXT,
    };
  } finally {
    await bench.close();
  }
}

/** Only the one check is compiled, so that labelled rows can be used before the suite has any case. */
async function findCheck(workspace: Workspace, bench: Bench, name = "judge"): Promise<Check> {
  const { project, files, cwd, stateFolder } = workspace;
  const { workshop } = await openCheckBook([], { source: files, folder: project.folder }, stateFolder, bench);
  if (/\.(ya?ml|json)$/i.test(name)) {
    const path = resolve(cwd, name);
    const { value } = await readYaml(files, path, "settings");
    return compileCheck(value, files.name(path), { ...workshop, folder: resolve(path, "..") });
  }
  const namesOf = (check: unknown): string[] =>
    isFields(check) ? [check.label, check.metric, check.type].map(toText).filter(Boolean) : [];
  const { checks } = project.suite;
  const found = [...checks.entries()].filter(([, check]) => namesOf(check).includes(name));
  const [[index, written] = []] = found;
  if (found.length === 1) return compileCheck(written, `suite.checks[${index}]`, workshop);
  const problem =
    found.length > 1
      ? `${count(found.length, "check")} go by ${quote(name)}. Name one by a label, metric or type of its own.`
      : `no check goes by ${quote(name)}. ${suggest(name, new Set(checks.flatMap(namesOf)))}`;
  throw badInput("unknown_check", `--check: in suite.checks, ${problem}`);
}

async function runCheck(check: Check, rows: readonly Labelled[], options: CalibrateOptions): Promise<Comparison[]> {
  const { output = "output", concurrency = DEFAULT_CONCURRENCY, onProgress } = options;
  // Every row is read before the first call, so that a bad one costs nothing.
  const jobs = rows.flatMap(({ row, due }) => {
    const sample = parse(Sample, { ...row.fields, output: cell(row, output, (value) => value) }, row.at);
    const scorer = cell(row, output, () => check.scorerFor(row));
    if (scorer?.needsRun && !sample.steps)
      throw badInput("invalid_row", `${row.at}: this check needs the row's steps.`);
    const shown = clip(toText(sample.output), 300);
    const result: Comparison = { ...placeOf(row), due, flagged: undefined, why: undefined, output: shown };
    return scorer ? [{ row, sample, scorer, result }] : [];
  });
  if (jobs.length === 0) throw badInput("no_cases", "The check's when matches none of the rows.");
  let done = 0;
  await inParallel(jobs, concurrency, async ({ row, sample, scorer, result }) => {
    const trial = await scoreSample(sample, row.fields, [scorer]);
    result.flagged = trial?.score === undefined ? undefined : trial.score === 0;
    result.why = trial?.why ?? trial?.gap?.why;
    onProgress?.({ done: ++done, total: jobs.length });
  });
  return jobs.map(({ result }) => result);
}
