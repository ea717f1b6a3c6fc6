import type { Command } from "commander";
import { badInput } from "../../registry/errors.ts";
import { count } from "../../registry/wording.ts";
import type { EvidenceOptions } from "../operations/evidence.ts";
import type { ExportOptions } from "../operations/export.ts";
import type { ImportOptions } from "../operations/import.ts";
import type { PackVerification, StoreVerification } from "../operations/verify.ts";
import { type ReportFiles, wantsReports } from "../reports/wanted.ts";
import { describeFailure, EXIT, type Printable, tell } from "./output.ts";
import { inProject, type Session } from "./session.ts";

export function withReportFlags(command: Command): Command {
  return command
    .option("--junit <file>", "write a JUnit report")
    .option("--markdown <file>", "write a report for a pull request")
    .option("--html <file>", "write the card, one self-contained page");
}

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
          return { json: result, lines: () => [line], exit: EXIT.done };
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
        return { json: result, lines: () => [line], exit: EXIT.done };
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
      session.finish({ json: result, lines: () => importReport(result), exit });
    });
}

function printVerification(result: PackVerification | StoreVerification): Printable {
  const lines = async (): Promise<string[]> => (await import("../reports/evidence.ts")).verificationReport(result);
  return { json: result, lines, exit: result.verified ? EXIT.done : EXIT.refused };
}

/** The commands for an audit. */
export function addAuditing(program: Command, session: Session): void {
  program
    .command("evidence")
    .description("write a redacted, signed pack of the evidence on a bundle, with a readiness review")
    .argument("<ref>")
    .option("--out <folder>", "an empty folder (default: evidence/<version>)")
    .option("--key <file>", "an Ed25519 private key (default: GATE_SIGNING_KEY, or the project's own)")
    .option("--text <kinds>", "free text to let in, scanned: inputs,outputs,arguments,errors,prompts,reasons", (list) =>
      list.split(","),
    )
    .action((ref: string, flags: EvidenceOptions) =>
      inProject(session, async (workspace) => {
        const result = await (await import("../operations/evidence.ts")).evidence(workspace, ref, flags);
        const { evidenceReport } = await import("../reports/evidence.ts");
        const shown = { ...result, folder: workspace.files.name(result.folder) };
        return {
          json: result,
          lines: () => evidenceReport(shown),
          exit: result.recommendation === "launch" ? EXIT.done : EXIT.refused,
        };
      }),
    );

  program
    .command("verify")
    .description("check an evidence pack offline, or with no pack, the store")
    .argument("[pack]", "its folder")
    .option("--key <file>", "the public key that must have signed the pack")
    .action(async (pack: string | undefined, { key }: { key?: string }) => {
      if ((pack === undefined) !== (key === undefined)) {
        throw badInput(
          "usage",
          "A pack is checked against a key that you trust: gate verify <pack> --key <public key>",
        );
      }
      const { verifyPack, verifyStore } = await import("../operations/verify.ts");
      if (pack !== undefined && key !== undefined) session.finish(printVerification(await verifyPack(pack, { key })));
      else await inProject(session, async (workspace) => printVerification(await verifyStore(workspace)));
    });
}
