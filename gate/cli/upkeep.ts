import type { Command } from "commander";
import { count } from "../../registry/wording.ts";
import type { CopyResult } from "../operations/upkeep.ts";
import { wrap } from "../reports/layout.ts";
import { numberFlag } from "./flags.ts";
import { type Printable, printed, tell } from "./output.ts";
import { inProject, type Session } from "./session.ts";

function printCopy(result: CopyResult): Printable {
  const rows = Object.entries(result.rows).map(([table, amount]) => `${table} ${amount}`);
  return printed(result, () =>
    wrap("", `Copied to ${result.to}, read back, and found the same. Rows: ${rows.join(", ")}.`),
  );
}

/** The commands that keep a store, and lend a machine to evaluations. */
export function addUpkeep(program: Command, session: Session): void {
  const operations = (): Promise<typeof import("../operations/upkeep.ts")> => import("../operations/upkeep.ts");
  const store = program.command("store").description("copy, back up or prune the store");
  store
    .command("copy")
    .description("copy the whole store into one that has no history")
    .option("--to <store>", "a postgres:// address or a SQLite file (default: the project's store)")
    .option("--from <store>", "the same")
    .action((flags: { from?: string; to?: string }) =>
      inProject(session, async (workspace) => printCopy(await (await operations()).copy(workspace, flags))),
    );
  store
    .command("backup")
    .description("write the store, as it is at one moment, to a new SQLite file")
    .argument("<file>")
    .action((file: string) =>
      inProject(session, async (workspace) => printCopy(await (await operations()).backup(workspace, file))),
    );
  store
    .command("prune")
    .description("delete old trials and observations that are not evidence")
    .option("--days <n>", "older than this (default: 30)", numberFlag)
    .action((flags: { days?: number }) =>
      inProject(session, async (workspace) => {
        const result = await (await operations()).pruneStore(workspace, flags);
        const parts = [
          count(result.trials, "trial"),
          count(result.observations, "batch of observations", "batches of observations"),
          count(result.documents, "expired record"),
        ];
        return printed(result, () => [`Deleted ${parts.join(", ")}.`]);
      }),
    );

  program
    .command("worker")
    .description("run the trials of gate evaluate --workers, from a shared Postgres store")
    .option("--concurrency <n>", "trials in flight at once (default: 8)", numberFlag)
    .action(({ concurrency }: { concurrency?: number }) =>
      inProject(session, async (workspace) => {
        const onReady = (): void => tell(`working for ${workspace.agent}`);
        const result = await (await import("../operations/worker.ts")).worker(workspace, {
          concurrency,
          signal: session.interruption(),
          onReady,
        });
        return printed(result, () => [`Stopped after ${count(result.trials, "trial")}.`]);
      }),
    );
}
