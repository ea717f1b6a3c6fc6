import type { Command } from "commander";
import { badInput } from "../../registry/errors.ts";
import { count } from "../../registry/wording.ts";
import type { ExportOptions } from "../operations/export.ts";
import type { ImportOptions } from "../operations/import.ts";
import { type ReportFiles, wantsReports } from "../reports/wanted.ts";
import { withReportFlags } from "./flags.ts";
import { describeFailure, EXIT, printed, tell } from "./output.ts";
import { inProject, type Session } from "./session.ts";

/** If `work` gives no verdict, the reports say so. CI must not find an older pass in their place, or nothing. */
export async function reportingFailure(files: ReportFiles, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (!wantsReports(files, process.env)) throw error;
    const { writeReports } = await import("../reports/files.ts");
    const failure = describeFailure(error);
    await writeReports(failure, { cwd: process.cwd(), env: process.env, files }).catch((second: unknown) => {
      const { message } = describeFailure(second);
      if (message !== failure.message) tell(message);
    });
    throw error;
  }
}

/** The commands that hand results to people and to other tools, and take them in. */
export function addReporting(program: Command, session: Session): void {
  withReportFlags(program.command("report"))
    .description("write reports of a stored verdict (default: card.html)")
    .argument("<ref>", "a verdict's digest, or a bundle for its newest")
    .action((ref: string, files: ReportFiles) =>
      reportingFailure(files, () =>
        inProject(session, async (workspace) => {
          const result = await (await import("../operations/report.ts")).report(workspace, ref, files);
          const line = `Wrote ${result.files.map(workspace.files.name).join(", ")}. The verdict is ${result.verdict}.`;
          return printed(result, () => [line]);
        }),
      ),
    );

  program
    .command("export")
    .description("write a verdict's trials as CSV or JSONL")
    .argument("<ref>", "a verdict's digest, or a bundle for its newest")
    .option("--out <file>", "ending in .csv or .jsonl (default: trials.csv)")
    .option("--role <role>", "only the baseline or the candidate, as compare reads it")
    .action((ref: string, flags: ExportOptions) =>
      inProject(session, async (workspace) => {
        const result = await (await import("../operations/export.ts")).exportTrials(workspace, ref, flags);
        const line = `Wrote ${count(result.trials, "trial")} to ${workspace.files.name(result.file)}.`;
        return printed(result, () => [line]);
      }),
    );

  program
    .command("import")
    .description("write a gate project from another tool's configuration")
    .argument("<tool>", "promptfoo")
    .argument("<config>", "such as promptfooconfig.yaml")
    .option("--out <folder>", "where (default: here)")
    .action(async (tool: string, config: string, flags: ImportOptions) => {
      if (tool !== "promptfoo") throw badInput("usage", "The tool that gate can import from is promptfoo.");
      const result = await (await import("../operations/import.ts")).importPromptfoo(config, flags);
      const { importReport } = await import("../reports/import.ts");
      const exit = result.left.length > 0 ? EXIT.undecided : EXIT.done;
      session.finish(printed(result, importReport, exit));
    });
}
