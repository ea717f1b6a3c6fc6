import type { Command } from "commander";
import { printed } from "./output.ts";
import { printChange } from "./releasing.ts";
import { inProject, type Session } from "./session.ts";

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
      session.finish(printed(result, () => lines));
    });

  program
    .command("register")
    .description("store a bundle, and give it a version")
    .argument("<file>")
    .action((file: string) =>
      inProject(session, async (workspace) => {
        const result = await (await import("../operations/register.ts")).register(workspace, file);
        const line = `${result.created ? "Registered" : "Already registered as"} ${result.version}  ${result.digest}`;
        return printed(result, () => [line]);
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
