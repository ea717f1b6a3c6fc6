import type { Command } from "commander";
import { badInput } from "../../registry/errors.ts";
import type { CalibrateOptions, CalibrateResult } from "../operations/calibrate.ts";
import type { GenerateOptions } from "../operations/generate.ts";
import type { PinOptions } from "../operations/pin.ts";
import type { ReviewOptions } from "../operations/review.ts";
import { collect, numberFlag } from "./flags.ts";
import { EXIT, type Printable, printed } from "./output.ts";
import { progressBar } from "./progress.ts";
import { inProject, type Session } from "./session.ts";

const reports = (): Promise<typeof import("../reports/curation.ts")> => import("../reports/curation.ts");

/** The commands that improve the suite. */
export function addCurating(program: Command, session: Session): void {
  addCalibrate(program, session);
  addPin(program, session);
  addGenerate(program, session);
  addReview(program, session);
}

function printCalibration(result: CalibrateResult): Printable {
  const exit = result.shortfall ? EXIT.refused : result.unscored > 0 ? EXIT.undecided : EXIT.done;
  return printed(result, async () => (await reports()).calibrationReport(result), exit);
}

function addCalibrate(program: Command, session: Session): void {
  program
    .command("calibrate")
    .description("measure a judge, or any check, against labelled rows")
    .argument("<file>", "rows with an output and a label")
    .option("--check <name>", "a label, metric or type in suite.checks, or a YAML file (default: the judge)")
    .option("--predicted <column>", "measure this column of decisions instead; needs no project")
    .option("--label <column>", "the column of labels (default: label)")
    .option("--positive <value>", "a label that means flagged (repeatable; default: fail)", collect)
    .option("--output <column>", "the column of replies (default: output)")
    .option("--sample <n>", "use this many rows, chosen by hash", numberFlag)
    .option("--concurrency <n>", "rows in flight at once (default: 8)", numberFlag)
    .option("--record", "write the judge's decisions to its file")
    .action(async (file: string, { predicted, ...flags }: CalibrateOptions & { predicted?: string }) => {
      const { calibrate, calibrateColumn } = await import("../operations/calibrate.ts");
      if (predicted !== undefined) {
        if (flags.check || flags.record)
          throw badInput("usage", "--predicted runs no check, so takes no --check or --record.");
        return session.finish(printCalibration(await calibrateColumn(file, { ...flags, predicted })));
      }
      const bar = progressBar(process.stderr);
      return inProject(session, async (workspace) =>
        printCalibration(await calibrate(workspace, file, { ...flags, onProgress: bar.update }).finally(bar.clear)),
      );
    });
}

function addPin(program: Command, session: Session): void {
  program
    .command("pin")
    .description("turn failed trials, or failed live requests, into regression cases")
    .argument("[ref]", "a verdict, or a bundle for its newest one")
    .option("--live", "take failures from live traffic")
    .option("--case <id>", "only this case or run (repeatable)", collect)
    .option("--label <label>", "only failures with this label")
    .option("--to <file>", "where to write them (default: regressions.jsonl)")
    .action((ref: string | undefined, flags: PinOptions) =>
      inProject(session, async (workspace) => {
        const result = await (await import("../operations/pin.ts")).pin(workspace, { ...flags, ref });
        return printed(result, async () => (await reports()).pinReport(result));
      }),
    );
}

function addGenerate(program: Command, session: Session): void {
  program
    .command("generate")
    .description("have a model draft cases for review")
    .argument("<plan>", "a YAML file: model, about, fields, dimensions")
    .option("--to <file>", "where to write them (default: drafts.jsonl)")
    .action((plan: string, flags: GenerateOptions) =>
      inProject(session, async (workspace) => {
        const { generate } = await import("../operations/generate.ts");
        const result = await generate(workspace, plan, { ...flags, signal: session.interruption() });
        const exit = result.short > 0 ? EXIT.undecided : EXIT.done;
        return printed(result, async () => (await reports()).generateReport(result), exit);
      }),
    );
}

function addReview(program: Command, session: Session): void {
  program
    .command("review")
    .description("list pinned or drafted cases, or set their review state")
    .argument("<file>")
    .argument("[ids...]")
    .option("--as <state>", "pending, confirmed, grader-at-fault or needs-person")
    .option("--all", "every pending case")
    .option("--note <text>", "why")
    .action((file: string, ids: string[], flags: ReviewOptions) =>
      inProject(session, async (workspace) => {
        const result = await (await import("../operations/review.ts")).review(workspace, file, { ...flags, ids });
        return printed(result, async () => (await reports()).reviewReport(result));
      }),
    );
}
