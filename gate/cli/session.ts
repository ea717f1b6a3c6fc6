import type { Workspace } from "../workspace.ts";
import { type Printable, tell } from "./output.ts";

/** What commands get from the entry point. */
export interface Session {
  /** The global `--config`. */
  config(): string | false | undefined;
  /** Aborts at Ctrl-C, once a command has asked for it. */
  interruption(): AbortSignal;
  /** Prints lines of the result ahead of its end. With `--json` they go to stderr. */
  narrate(lines: string[]): void;
  finish(result: Printable): void;
}

/** Runs a command on the project, and hands its result to the entry point. */
export async function inProject(session: Session, work: (workspace: Workspace) => Promise<Printable>): Promise<void> {
  const workspace = await (await import("../workspace.ts")).openWorkspace({
    config: session.config() || undefined,
    warn: tell,
  });
  try {
    session.finish(await work(workspace));
  } finally {
    await workspace.store.close();
  }
}
