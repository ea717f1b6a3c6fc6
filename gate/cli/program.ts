import { Command, CommanderError } from "commander";
import { badInput } from "../../registry/errors.ts";
import { VERSION } from "../../registry/package-root.ts";
import { addAuditing } from "./auditing.ts";
import { addCurating } from "./curating.ts";
import { addDemo } from "./demo.ts";
import { addJudging } from "./judging.ts";
import { addLooking } from "./looking.ts";
import { addModels } from "./models.ts";
import type { Printable } from "./output.ts";
import { printed } from "./output.ts";
import { addReleasing } from "./releasing.ts";
import { addReporting } from "./reporting.ts";
import { addServing } from "./serving.ts";
import type { Session } from "./session.ts";
import { addSetup } from "./setup.ts";
import { addTraffic } from "./traffic.ts";
import { addUpkeep } from "./upkeep.ts";

const FOOTER = `
A ref is v3, a digest prefix, active, a bundle file, or git:<rev>.
Exit codes: 0 pass or done, 1 blocked or refused, 2 bad input, 3 inconclusive, 4 gate could not do its work.`;

/** Parses the arguments and runs their command. A command's code loads only when it runs. */
export async function runCommand(
  args: string[],
  terminal: Pick<Session, "interruption" | "narrate">,
): Promise<Printable> {
  let result: Printable | undefined;
  let help = "";
  const keep = (text: string): void => {
    help += text;
  };
  const program = new Command("gate")
    .description("A release gate for LLM agents")
    .version(VERSION)
    .option("--json", "print one JSON document on stdout")
    .option("--config <file>", "the project's gate.yaml (default: the nearest)")
    .option("--no-config", "compare without any project's policy")
    .addHelpText("after", FOOTER)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: keep, writeErr: keep, outputError: () => {} })
    .exitOverride();
  const session: Session = {
    config: () => program.opts().config,
    ...terminal,
    finish(printable) {
      result = printable;
    },
  };
  for (const add of [
    addSetup,
    addDemo,
    addJudging,
    addCurating,
    addReleasing,
    addTraffic,
    addServing,
    addLooking,
    addModels,
    addUpkeep,
    addReporting,
    addAuditing,
  ])
    add(program, session);

  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return printed({ help }, () => help.trimEnd().split("\n"));
    throw badInput(
      "usage",
      help ? `name a command.\n\n${help.trimEnd()}` : error.message.replace(/^error: /, ""),
      error,
    );
  }
  if (!result) throw new Error("the command gave no result");
  return result;
}
