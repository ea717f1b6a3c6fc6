import type { LedgerEvent } from "../../registry/events.ts";
import { versionsOf } from "../../registry/versions.ts";
import { versionOf } from "../../stages/release.ts";
import type { Workspace } from "../workspace.ts";

export type LogEvent = LedgerEvent & { generation: number; at: string; actor: string; hash: string; version: string };

export interface LogResult {
  agent: string;
  generation: number;
  /** Oldest first. */
  events: LogEvent[];
  /** The version of each digest. */
  versions: Record<string, string>;
  next: string;
}

export async function log(workspace: Workspace): Promise<LogResult> {
  const entries = await workspace.ledger.read();
  const versions = versionsOf(entries);
  const events = entries.map(({ generation, at, actor, hash, event }) => {
    return { generation, at, actor, ...event, version: versionOf({ versions }, event.bundle).version, hash };
  });
  const names = Object.fromEntries([...versions].map(([digest, { version }]) => [digest, version]));
  return { agent: workspace.project.agent, generation: entries.length, events, versions: names, next: "gate status" };
}
