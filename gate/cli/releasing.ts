import type { Command } from "commander";
import type { ChangeResult } from "../operations/change.ts";
import type { PromoteOptions } from "../operations/promote.ts";
import type { RollbackOptions } from "../operations/rollback.ts";
import { wrap } from "../reports/layout.ts";
import { EXIT, type Printable, printed } from "./output.ts";
import { inProject, type Session } from "./session.ts";

export function printChange(result: ChangeResult): Printable {
  const { outcome, message } = result;
  if (outcome === "refused") return printed(result, () => wrap("Refused: ", message), EXIT.refused);
  return printed(result, () => wrap("", message), outcome === "waiting" ? EXIT.undecided : EXIT.done);
}

/** The commands that change what is live. */
export function addReleasing(program: Command, session: Session): void {
  program
    .command("promote")
    .description("move a bundle one step forward, if the evidence allows")
    .argument("<ref>")
    .option("--reason <text>", "why; needed for a bundle that was rolled back")
    .option("--override", "in an emergency, activate without evidence; needs --reason")
    .action((ref: string, flags: PromoteOptions) =>
      inProject(session, async (workspace) => {
        const { promote } = await import("../operations/promote.ts");
        return printChange(await promote(workspace, ref, flags));
      }),
    );

  program
    .command("rollback")
    .description("end the rollout in progress, or else restore the previous active bundle")
    .argument("[ref]", "the bundle to take down; nothing changes unless it is live")
    .option("--reason <text>", "why, for the ledger")
    .option("--to <ref>", "restore this bundle, which was once active")
    .action((ref: string | undefined, flags: RollbackOptions) =>
      inProject(session, async (workspace) => {
        const { rollback } = await import("../operations/rollback.ts");
        return printChange(await rollback(workspace, { ...flags, ref }));
      }),
    );
}
