import type { Command } from "commander";
import type { ShowOptions } from "../operations/show.ts";
import type { StatusOptions } from "../operations/status.ts";
import { printed } from "./output.ts";
import { inProject, type Session } from "./session.ts";

/** The commands that only look. */
export function addLooking(program: Command, session: Session): void {
  program
    .command("status")
    .description("what is live, and where each bundle stands")
    .option("--recount", "read every observation of the current step, however many there are")
    .action((flags: StatusOptions) =>
      inProject(session, async (workspace) => {
        const { status } = await import("../operations/status.ts");
        return printed(await status(workspace, flags), (await import("../reports/status.ts")).statusReport);
      }),
    );

  program
    .command("log")
    .description("the ledger")
    .action(() =>
      inProject(session, async (workspace) => {
        const { log } = await import("../operations/log.ts");
        return printed(await log(workspace), (await import("../reports/history.ts")).logReport);
      }),
    );

  program
    .command("show")
    .description("a bundle, a verdict, the traces of one case, or a live run")
    .argument("<ref>", "a bundle, a verdict's digest, or the id of a run or an action")
    .option("--case <id>", "show this case's trials")
    .action((ref: string, flags: ShowOptions) =>
      inProject(session, async (workspace) => {
        const { show } = await import("../operations/show.ts");
        return printed(await show(workspace, ref, flags), (await import("../reports/inspect.ts")).showReport);
      }),
    );

  program
    .command("diff")
    .description("what differs between two bundles")
    .argument("<from>")
    .argument("<to>")
    .action((from: string, to: string) =>
      inProject(session, async (workspace) => {
        const { diff } = await import("../operations/diff.ts");
        return printed(await diff(workspace, from, to), (await import("../reports/inspect.ts")).diffReport);
      }),
    );
}
