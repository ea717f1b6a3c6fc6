import { basename, resolve } from "node:path";
import type { BrokenCase } from "../../evals/broken.ts";
import { compareResults } from "../../evals/compare.ts";
import type { Insights } from "../../evals/insights.ts";
import { Policy } from "../../evals/policy.ts";
import { readResultFile } from "../../evals/result-file.ts";
import type { Verdict } from "../../evals/verdict/verdict.ts";
import { workingTree } from "../../registry/files/source.ts";
import { parse } from "../../registry/parse.ts";
import { findConfig, loadProject } from "../project.ts";
import { type ReportFiles, wantsReports } from "../reports/wanted.ts";

export interface CompareOptions {
  cwd?: string | undefined;
  /** The gate.yaml whose policy applies. The default is the nearest, if there is one; `false` uses none. */
  config?: string | false | undefined;
  /** Keys that replace those of the project's policy. */
  policy?: Policy | undefined;
  /** Declares that neither file has any noise, so that any net drop blocks. */
  deterministic?: boolean | undefined;
  /** Reports to write. With this set, GITHUB_STEP_SUMMARY gets one too. */
  reports?: ReportFiles | undefined;
}

export interface CompareResult extends Verdict, Insights {
  broken: BrokenCase[];
  notes: string[];
  calls: 0;
  next: string;
}

export async function compare(
  baseline: string,
  candidate: string,
  options: CompareOptions = {},
): Promise<CompareResult> {
  const cwd = resolve(options.cwd ?? ".");
  const files = workingTree(cwd);
  const config = options.config === false ? undefined : findConfig(cwd, options.config);
  const project = config ? await loadProject(cwd, config) : undefined;
  const given = Object.entries(parse(Policy, options.policy ?? {}, "compare")).filter(
    ([, value]) => value !== undefined,
  );
  const policy = { ...project?.policy, ...Object.fromEntries(given) };

  const before = await readResultFile(files, resolve(cwd, baseline));
  const after = await readResultFile(files, resolve(cwd, candidate));
  const { verdict, cases } = compareResults(before, after, policy, options.deterministic ?? false);
  const notes =
    project && Object.keys(project.policy).length > 0 ? [`The policy is from ${files.name(project.path)}.`] : [];
  const next = options.reports?.html ? "gate init" : "gate compare <baseline> <candidate> --html card.html";
  const result: CompareResult = { ...verdict, notes, calls: 0, next };
  if (options.reports && wantsReports(options.reports, process.env)) {
    const { writeReports } = await import("../reports/files.ts");
    const report = { title: `${basename(after.name)} against ${basename(before.name)}`, result, cases, policy };
    await writeReports(report, { cwd, env: process.env, files: options.reports });
  }
  return result;
}
