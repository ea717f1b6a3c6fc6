import type { Command } from "commander";
import { badInput } from "../../registry/errors.ts";
import type { CompareResult } from "../operations/compare.ts";
import type { EvaluateOptions, EvaluateResult } from "../operations/evaluate.ts";
import { namesFiles, type ReportFiles, wantsReports } from "../reports/wanted.ts";
import type { Workspace } from "../workspace.ts";
import { tuneEngine } from "./engine.ts";
import { collect, numberFlag, withReportFlags, withRunFlags } from "./flags.ts";
import { EXIT, type Printable, printed, tell } from "./output.ts";
import { progressBar } from "./progress.ts";
import { reportingFailure } from "./reporting.ts";
import { inProject, type Session } from "./session.ts";

const EXITS = { pass: EXIT.done, block: EXIT.refused, inconclusive: EXIT.undecided };

type EvaluateFlags = EvaluateOptions & ReportFiles & { dryRun?: boolean };

interface CompareFlags extends ReportFiles {
  margin?: number;
  floor?: number;
  critical?: string[];
  deterministic?: boolean;
}

export function exitFor(result: Pick<EvaluateResult, "verdict" | "error">): number {
  return result.error ? EXIT.failed : EXITS[result.verdict];
}

function printVerdict(result: EvaluateResult | CompareResult): Printable {
  return printed(result, async () => (await import("../reports/verdict.ts")).verdictReport(result), exitFor(result));
}

/** The commands that give a verdict. */
export function addJudging(program: Command, session: Session): void {
  addEvaluate(program, session);
  addCompare(program, session);
}

function addEvaluate(program: Command, session: Session): void {
  withReportFlags(withRunFlags(program.command("evaluate")))
    .description("run a candidate and its baseline on the suite, and judge")
    .argument("<refs...>", "the candidate, or several")
    .option("--baseline <ref>", "what to compare with (default: active)")
    .option("--workers", "have gate worker processes run the trials (concurrency: 128 in all)")
    .option("--dry-run", "print the calls, the likely cost and the smallest drop that would show; call nothing")
    .option("--no-stop-early", "run every case, even once a regression is shown")
    .option("--record", "write the judges' decisions to their files")
    .action((refs: [string, ...string[]], flags: EvaluateFlags) =>
      reportingFailure(flags, () => inProject(session, (workspace) => runEvaluate(workspace, refs, flags, session))),
    );
}

async function runEvaluate(
  workspace: Workspace,
  refs: [string, ...string[]],
  flags: EvaluateFlags,
  session: Session,
): Promise<Printable> {
  const { dryRun, evaluate, evaluateMany } = await import("../operations/evaluate.ts");
  if (namesFiles(flags) && (flags.dryRun || refs.length > 1)) {
    throw badInput("usage", "A report file holds one verdict. Name one candidate, without --dry-run.");
  }
  if (flags.dryRun) {
    if (refs.length > 1) throw badInput("usage", "--dry-run takes one candidate.");
    const result = await dryRun(workspace, refs[0], flags);
    const { dryRunReport } = await import("../reports/dry-run.ts");
    return printed(result, dryRunReport);
  }
  const bar = progressBar(process.stderr);
  const onProgress: typeof bar.update = (progress) => {
    if (progress.done === 0) tuneEngine(progress.total);
    bar.update(progress);
  };
  const options = { ...flags, signal: session.interruption(), onProgress, onWarning: tell };
  const report = async ({ id }: EvaluateResult): Promise<void> => {
    if (wantsReports(flags, workspace.env))
      await (await import("../operations/report.ts")).reportFresh(workspace, id, flags);
  };
  if (refs.length === 1) {
    const result = await evaluate(workspace, refs[0], options).finally(bar.clear);
    await report(result);
    return printVerdict(result);
  }
  const result = await evaluateMany(workspace, refs, options).finally(bar.clear);
  for (const one of result.results) await report(one);
  const { candidatesReport } = await import("../reports/candidates.ts");
  return printed(result, candidatesReport, exitFor(result));
}

function addCompare(program: Command, session: Session): void {
  withReportFlags(program.command("compare"))
    .description("the same verdict, from two result files made by any harness")
    .argument("<baseline>", "rows of id, and pass or score; promptfoo's output; or an Inspect log")
    .argument("<candidate>")
    .option("--margin <share>", "the loss that is accepted, such as 0.05", numberFlag)
    .option("--floor <share>", "the least score", numberFlag)
    .option("--critical <class>", "a class in which one broken case counts (repeatable)", collect)
    .option("--deterministic", "neither file has any noise, so any net drop blocks")
    .action(
      (baseline: string, candidate: string, { deterministic, margin, floor, critical, ...reports }: CompareFlags) =>
        reportingFailure(reports, async () => {
          const { compare } = await import("../operations/compare.ts");
          const options = { config: session.config(), policy: { margin, floor, critical }, deterministic, reports };
          session.finish(printVerdict(await compare(baseline, candidate, options)));
        }),
    );
}
