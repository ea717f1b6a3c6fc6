import { userInfo } from "node:os";
import { join, resolve } from "node:path";
import type { Environment } from "../models/secrets.ts";
import { type Source, workingTree } from "../registry/files/source.ts";
import { openLedger } from "../registry/ledger.ts";
import { openStore } from "../registry/store/open.ts";
import { foldLedger, type Release } from "../stages/release.ts";
import type { LiveSite } from "../stages/site.ts";
import { loadProject, type Project } from "./project.ts";

export interface OpenOptions {
  /** Where relative paths start, and where the search for gate.yaml does. The default is the process's. */
  cwd?: string | undefined;
  config?: string | undefined;
  /** Where keys and GATE_ settings are read from. The default is the process's. */
  env?: Environment | undefined;
  /** Who the ledger says acted. */
  actor?: string | undefined;
  now?: (() => Date) | undefined;
  /** Told of trouble that changes no result, such as traces that could not be exported. */
  warn?: ((message: string) => void) | undefined;
}

/** A project with its store open: what every operation works on. */
export interface Workspace extends LiveSite {
  project: Project;
  cwd: string;
  files: Source;
  actor: string;
}

export async function openWorkspace(options: OpenOptions): Promise<Workspace> {
  const { env = process.env, now = () => new Date(), warn = (message) => process.emitWarning(message) } = options;
  const cwd = resolve(options.cwd ?? ".");
  const project = await loadProject(cwd, options.config);
  const stateFolder = join(project.folder, ".gate");
  const store = await openStore(stateFolder, env.GATE_DATABASE_URL);
  const actor = options.actor || env.GATE_ACTOR || env.GITHUB_ACTOR || env.GITLAB_USER_LOGIN || accountName();
  const ledger = openLedger(store, project.agent, actor, now);
  const { agent, live, roles } = project;
  return {
    agent,
    live,
    roles,
    warn,
    project,
    cwd,
    files: workingTree(cwd),
    stateFolder,
    store,
    ledger,
    env,
    actor,
    now,
  };
}

export async function readRelease({ ledger }: Workspace): Promise<Release> {
  return foldLedger(await ledger.read());
}

function accountName(): string {
  try {
    return userInfo().username;
  } catch {
    // Containers often run under a user id that has no account.
    return `uid ${process.getuid?.()}`;
  }
}

/** A server outlives edits to gate.yaml. Evidence and roles are checked against the file as it is now. */
export async function withCurrentProject(workspace: Workspace): Promise<Workspace> {
  const project = await loadProject(workspace.cwd, workspace.project.path);
  return { ...workspace, project, roles: project.roles };
}
