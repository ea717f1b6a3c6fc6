import { resolve } from "node:path";
import type { Version } from "../../registry/versions.ts";
import { registerFile } from "../refs.ts";
import { readRelease, type Workspace } from "../workspace.ts";

export interface RegisterResult extends Version {
  /** False when this content was registered before. */
  created: boolean;
  next: string;
}

export async function register(workspace: Workspace, file: string): Promise<RegisterResult> {
  const { version, digest, isNew } = await registerFile(workspace, workspace.files, resolve(workspace.cwd, file));
  const isActive = (await readRelease(workspace)).active?.digest === digest;
  return { version, digest, created: isNew, next: isActive ? "gate status" : `gate evaluate ${version}` };
}
