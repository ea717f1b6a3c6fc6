import { statSync } from "node:fs";
import { badInput } from "../../registry/errors.ts";
import type { Workspace } from "../workspace.ts";
import { type Printable, tell } from "./output.ts";
import type { Session } from "./session.ts";

/** Runs a command on each named project at once, or on the current one. A name is a folder or a gate.yaml. */
export async function inProjects(
  session: Session,
  names: readonly string[],
  work: (workspaces: [Workspace, ...Workspace[]]) => Promise<Printable>,
): Promise<void> {
  const { openWorkspace } = await import("../workspace.ts");
  const opened: Workspace[] = [];
  const open = async (name: string | undefined): Promise<Workspace> => {
    const isFolder = name !== undefined && statSync(name, { throwIfNoEntry: false })?.isDirectory();
    const workspace = await openWorkspace({ ...(isFolder ? { cwd: name } : { config: name }), warn: tell });
    const twin = opened.find(({ agent }) => agent === workspace.agent);
    opened.push(workspace);
    if (!twin) return workspace;
    const both = `${twin.project.path} and ${workspace.project.path}`;
    throw badInput("usage", `${both} both name the agent ${twin.agent}. A gateway serves each agent once.`);
  };
  const config = session.config();
  const [first, ...others] = config ? [config, ...names] : names;
  try {
    const workspaces: [Workspace, ...Workspace[]] = [await open(first)];
    for (const name of others) workspaces.push(await open(name));
    session.finish(await work(workspaces));
  } finally {
    await Promise.all(opened.map(({ store }) => store.close()));
  }
}
