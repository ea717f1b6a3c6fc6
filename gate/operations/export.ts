import { extname, resolve } from "node:path";
import * as z from "zod";
import { readDetails } from "../../evals/details.ts";
import type { CaseDetail } from "../../evals/record.ts";
import type { ShownTrial } from "../../evals/stored-verdict.ts";
import { storedTrials } from "../../evals/stored-verdict.ts";
import type { Role } from "../../evals/verdict/evidence.ts";
import { badInput } from "../../registry/errors.ts";
import type { Fields } from "../../registry/fields.ts";
import { parse } from "../../registry/parse.ts";
import { abbreviate } from "../../registry/wording.ts";
import { csvLine } from "../reports/csv.ts";
import { safeJson } from "../reports/json-text.ts";
import { requireVerdict } from "../verdict-refs.ts";
import type { Workspace } from "../workspace.ts";
import { writeNamed } from "../write-files.ts";

export interface ExportOptions {
  /** Ends in .csv or .jsonl. The default is trials.csv. */
  out?: string | undefined;
  /** One side alone, without second looks: a file that `compare` reads. */
  role?: Role | undefined;
}

export interface ExportResult {
  /** The verdict's digest. */
  id: string;
  file: string;
  trials: number;
  next: string;
}

const COLUMNS =
  "id class tags role version trial secondLook score labels metrics cost latencyMs inputTokens outputTokens why output".split(
    " ",
  );

/** Writes a row for each trial of a stored verdict. Nothing is redacted. */
export async function exportTrials(
  workspace: Workspace,
  ref: string,
  options: ExportOptions = {},
): Promise<ExportResult> {
  const file = resolve(workspace.cwd, options.out ?? "trials.csv");
  const format = extname(file).toLowerCase();
  if (format !== ".csv" && format !== ".jsonl")
    throw badInput("unknown_format", `${options.out}: the name must end in .csv or .jsonl.`);
  const role = parse(z.enum(["baseline", "candidate"]).optional(), options.role, "--role");
  const stored = await requireVerdict(workspace, ref);
  if (role && !stored.record[role]) throw badInput("usage", "That verdict had no baseline.");
  const lineOf = (row: Fields, { trace }: ShownTrial): string =>
    format === ".csv" ? csvLine(COLUMNS.map((column) => row[column])) : safeJson(Object.assign(row, { trace }));
  let trials = 0;
  async function* lines(): AsyncGenerator<string> {
    // Without a byte-order mark, Excel does not read the file as UTF-8.
    if (format === ".csv") yield `\ufeff${csvLine(COLUMNS)}`;
    const cases = await readDetails(workspace.store, stored.record.details);
    for await (const batch of storedTrials(workspace.store, stored, cases, role && [role])) {
      const kept = role ? batch.filter(({ trial }) => !trial.secondLook) : batch;
      trials += kept.length;
      yield kept.map(({ item, trial }) => lineOf(rowOf(item, trial), trial)).join("");
    }
  }
  await writeNamed(file, lines());
  return { id: stored.id, file, trials, next: `gate show ${abbreviate(stored.id)} --case <id>` };
}

function rowOf(item: CaseDetail, trial: ShownTrial): Fields {
  return {
    id: item.id,
    class: item.class,
    tags: item.tags,
    role: trial.role,
    version: trial.version,
    trial: trial.repeat + 1,
    secondLook: trial.secondLook,
    score: trial.score,
    labels: trial.labels ?? [],
    metrics: trial.metrics,
    cost: trial.costUsd,
    latencyMs: trial.latencyMs,
    inputTokens: trial.usage?.inputTokens,
    outputTokens: trial.usage?.outputTokens,
    why: trial.why,
    output: trial.trace?.output,
  };
}
