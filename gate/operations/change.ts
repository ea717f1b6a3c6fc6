import type { Version } from "../../registry/versions.ts";
import { type Refusal, versionOf } from "../../stages/release.ts";
import { readRelease, type Workspace } from "../workspace.ts";

/** What came of `adopt`, `promote` or `rollback`. A refusal is a result, not an error. */
export interface ChangeResult {
  outcome: "activated" | "rolledBack" | "unchanged" | "refused" | "waiting";
  /** Why it was refused, or what it waits for. */
  code?: string;
  message: string;
  generation: number;
  active: Version | null;
  next: string;
}

type Said = Pick<ChangeResult, "outcome" | "message" | "next">;

export async function changeResult(workspace: Workspace, said: Said | Refusal): Promise<ChangeResult> {
  const release = await readRelease(workspace);
  const active = release.active ? versionOf(release, release.active.digest) : null;
  const { outcome, message, next } = said;
  return { outcome, ...("code" in said && { code: said.code }), message, generation: release.generation, active, next };
}
