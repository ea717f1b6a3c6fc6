import { extname, resolve } from "node:path";
import * as z from "zod";
import type { CaseDetail } from "../../evals/record.ts";
import type { Role } from "../../evals/verdict/evidence.ts";
import { abbreviate } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import type { Fields } from "../../registry/fields.ts";
import { parse } from "../../registry/parse.ts";
import { csvLine } from "../reports/csv.ts";
import { jsonLine } from "../reports/json-text.ts";
import { type ShownTrial, storedTrials } from "../stored-verdict.ts";
import type { Workspace } from "../workspace.ts";
import { writeNamed } from "../write-files.ts";
import { requireVerdict } from "./show.ts";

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
  let trials = 0;
  async function* lines(): AsyncGenerator<string> {
    // Without a byte-order mark, Excel does not read the file as UTF-8.
    if (format === ".csv") yield `\ufeff${csvLine(COLUMNS)}`;
    for await (const { item, trial } of storedTrials(workspace.store, stored)) {
      if (role && (trial.role !== role || trial.secondLook)) continue;
      const row = rowOf(item, trial);
      trials += 1;
      yield format === ".csv"
        ? csvLine(COLUMNS.map((column) => row[column]))
        : jsonLine({ ...row, trace: trial.trace });
    }
  }
  await writeNamed(file, lines());
  return { id: stored.id, file, trials, next: `gate show ${abbreviate(stored.id)} --case <id>` };
}

function rowOf({ id, class: group, tags }: CaseDetail, trial: ShownTrial): Fields {
  const {
    role,
    version,
    repeat,
    secondLook,
    score,
    labels = [],
    metrics,
    costUsd,
    latencyMs,
    usage,
    why,
    trace,
  } = trial;
  const spent = { cost: costUsd, latencyMs, inputTokens: usage?.inputTokens, outputTokens: usage?.outputTokens };
  return {
    id,
    class: group,
    tags,
    role,
    version,
    trial: repeat + 1,
    secondLook,
    score,
    labels,
    metrics,
    ...spent,
    why,
    output: trace?.output,
  };
}
