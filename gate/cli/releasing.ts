import type { Command } from "commander";
import type { ChangeResult } from "../operations/change.ts";
import type { PromoteOptions } from "../operations/promote.ts";
import type { RollbackOptions } from "../operations/rollback.ts";
import { wrap } from "../reports/layout.ts";
import { EXIT, type Printable } from "./output.ts";
import { inProject, type Session } from "./session.ts";

export function printChange(result: ChangeResult): Printable {
  const { outcome, message } = result;
  if (outcome === "refused") return { json: result, lines: () => wrap("Refused: ", message), exit: EXIT.refused };
  return { json: result, lines: () => wrap("", message), exit: outcome === "waiting" ? EXIT.undecided : EXIT.done };
}

/** The commands that start a project and add bundles to it. */
export function addSetup(program: Command, session: Session): void {
  program
    .command("init")
    .description("write a small working project")
    .argument("[folder]", "where (default: here)")
    .option("--schemas", "write only the schemas that editors read, for this version of gate")
    .action(async (folder: string | undefined, flags: { schemas?: boolean }) => {
      const { init, writeSchemas } = await import("../operations/init.ts");
      const result = await (flags.schemas ? writeSchemas : init)(folder);
      const lines = [`Wrote ${result.files.join(", ")}${folder ? ` in ${folder}. Go there first` : ""}.`];
      session.finish({ json: result, lines: () => lines, exit: EXIT.done });
    });

  program
    .command("register")
    .description("store a bundle, and give it a version")
    .argument("<file>")
    .action((file: string) =>
      inProject(session, async (workspace) => {
        const result = await (await import("../operations/register.ts")).register(workspace, file);
        const line = `${result.created ? "Registered" : "Already registered as"} ${result.version}  ${result.digest}`;
        return { json: result, lines: () => [line], exit: EXIT.done };
      }),
    );

  program
    .command("adopt")
    .description("record the version that is already in production as active")
    .argument("<ref>")
    .action((ref: string) =>
      inProject(session, async (workspace) =>
        printChange(await (await import("../operations/promote.ts")).adopt(workspace, ref)),
      ),
    );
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
