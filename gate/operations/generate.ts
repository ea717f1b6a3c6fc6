import { dirname, resolve } from "node:path";
import { Runtime } from "../../agent/runtime.ts";
import { DEFAULT_CONCURRENCY, inParallel } from "../../evals/in-parallel.ts";
import { addCases, proposedRow } from "../../evals/regressions/case-file.ts";
import { type Cell, cellsOf, type Drafting, DraftPlan, fillCell, gistOf } from "../../evals/regressions/drafts.ts";
import { rowsIfAny } from "../../evals/row-file.ts";
import { packSideModel } from "../../evals/side-model.ts";
import { sum } from "../../evals/stats/paired.ts";
import { caseRows } from "../../evals/suite/case-files.ts";
import { sourceOf } from "../../registry/bundle.ts";
import { canonicalJson, digestOf } from "../../registry/digest.ts";
import { interrupted, locate, outOfReach } from "../../registry/errors.ts";
import type { Fields } from "../../registry/fields.ts";
import { inlineText } from "../../registry/files/named.ts";
import { readYaml } from "../../registry/files/yaml.ts";
import { parse } from "../../registry/parse.ts";
import type { Workspace } from "../workspace.ts";
import { type CaseFile, describeFile, reviewCommand, suiteFiles, targetPath } from "./proposals.ts";

export interface GenerateOptions {
  /** The default is drafts.jsonl, beside gate.yaml. */
  to?: string | undefined;
  /** Stops the work. Finished drafts are written. */
  signal?: AbortSignal | undefined;
}

export interface GenerateResult extends CaseFile {
  /** The ids of the new drafts. */
  added: string[];
  /** Drafts that the plan asks for, and those of them that the file still lacks. */
  wanted: number;
  short: number;
  /** Replies that were dropped. */
  duplicates: number;
  unusable: number;
  calls: number;
  next: string;
}

/** Has a model draft the cases that a plan asks for and the file does not have yet. */
export async function generate(
  workspace: Workspace,
  planFile: string,
  options: GenerateOptions = {},
): Promise<GenerateResult> {
  const { files, cwd, env } = workspace;
  const [planPath, path] = [resolve(cwd, planFile), targetPath(workspace, options.to, "drafts.jsonl")];
  const plan = parse(DraftPlan, (await readYaml(files, planPath, "settings")).value, files.name(planPath));
  const origin = { source: files, folder: dirname(planPath) };
  const [about, model] = [
    await inlineText(origin, plan.about),
    await packSideModel(plan, ["wanted", "avoid"], origin, env),
  ];
  const existing = (await rowsIfAny(files, path)).map(({ fields }) => fields);
  const known = await knownGists(workspace, plan, existing, path);
  const by = {
    kind: "model",
    model: sourceOf(model.identity),
    digest: digestOf(canonicalJson(model.identity)),
  } as const;
  const rows: Fields[] = [];
  const keep = (cell: Cell, written: Fields): void => {
    const tags = ["model-written", ...Object.entries(cell).map(([name, value]) => `${name}:${value}`)];
    rows.push(proposedRow("draft", { fields: { ...plan.set, ...cell, ...written }, tags, origin: by }));
  };
  const tally: Drafting["tally"] = { calls: 0, duplicates: 0, unusable: 0 };
  const within = (cell: Cell, all: Fields[]): Fields[] =>
    all.filter((row) => Object.entries(cell).every(([name, value]) => row[name] === value));
  const cells = cellsOf(plan);
  const shortIn = (all: Fields[]): number =>
    sum(cells.map((cell) => Math.max(0, plan.each - within(cell, all).length)));

  const runtime = new Runtime(workspace);
  const stop = (): void => runtime.cancel(interrupted("Stopped. Finished drafts are saved."));
  options.signal?.addEventListener("abort", stop);
  let added: string[];
  try {
    if (shortIn(existing) > 0) {
      const drafting = { plan, about, ask: await model.open(runtime), known, tally, keep };
      await inParallel(cells, DEFAULT_CONCURRENCY, (cell) => fillCell(drafting, cell, within(cell, existing)));
    }
  } catch (error) {
    throw locate(error, files.name(planPath));
  } finally {
    options.signal?.removeEventListener("abort", stop);
    await runtime.close();
    added = await addCases(files, path, [...new Set(cells.flatMap((cell) => within(cell, rows)))]);
  }
  const { problem, ...counts } = tally;
  if (problem && counts.unusable === counts.calls) throw outOfReach("no_drafts", `The model wrote no case: ${problem}`);
  const file = await describeFile(workspace, path);
  const size = { wanted: cells.length * plan.each, short: shortIn([...existing, ...rows]) };
  return { ...file, added, ...size, ...counts, next: reviewCommand(file) };
}

async function knownGists(
  workspace: Workspace,
  plan: DraftPlan,
  existing: Fields[],
  path: string,
): Promise<Set<string>> {
  const { project, files } = workspace;
  const known = new Set(existing.map((row) => gistOf(plan, row)));
  const others = (await suiteFiles(workspace)).filter((other) => other !== path);
  if (others.length === 0) return known;
  for await (const { fields } of caseRows({ source: files, folder: project.folder }, others, project.suite.columns)) {
    known.add(gistOf(plan, fields));
  }
  return known;
}
