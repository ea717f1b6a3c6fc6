import type { Decision, LedgerEvent } from "../../registry/events.ts";
import { type Version, versionsOf } from "../../registry/versions.ts";
import { hasExpired } from "../../stages/promotion.ts";
import { type Override, type Release, versionOf } from "../../stages/release.ts";
import { readRelease, type Workspace } from "../workspace.ts";

export interface BundleStatus extends Version {
  state: "active" | "rolled back" | "superseded" | "registered" | "passed" | "blocked" | "inconclusive";
  /** Its newest verdict against the active bundle. `promote` also checks that the suite and policy are unchanged. */
  verdict: string | null;
}

export interface StatusResult {
  agent: string;
  generation: number;
  active: Version | null;
  activeSince: string | null;
  /** Set for as long as a bundle is live that went there without evidence. */
  override: Override | null;
  rollout: null;
  /** Newest first. */
  bundles: BundleStatus[];
  next: string;
}

const STATES = { pass: "passed", block: "blocked", inconclusive: "inconclusive" } as const satisfies Record<
  Decision,
  string
>;

export async function status(workspace: Workspace): Promise<StatusResult> {
  const release = await readRelease(workspace);
  const { active, generation } = release;
  const bundles = bundleStates(release, workspace.now()).reverse();
  return {
    agent: workspace.project.agent,
    generation,
    active: active ? versionOf(release, active.digest) : null,
    activeSince: active?.since ?? null,
    override: active?.override ?? null,
    rollout: null,
    bundles,
    next: nextFor(bundles[0]),
  };
}

export function bundleStates(release: Release, now: Date): BundleStatus[] {
  const current = release.verdicts.filter((verdict) => verdict.baseline === (release.active?.digest ?? null));
  const newest = new Map(current.map((verdict) => [verdict.bundle, verdict]));
  return [...release.versions.values()].map(({ version, digest }): BundleStatus => {
    const found = newest.get(digest);
    const verdict = found && !hasExpired(found, now) ? found : undefined;
    let state: BundleStatus["state"] = verdict ? STATES[verdict.decision] : "registered";
    if (!verdict && release.tenures.has(digest)) state = "superseded";
    if (release.rolledBack.has(digest)) state = "rolled back";
    if (release.active?.digest === digest) state = "active";
    return { version, digest, state, verdict: verdict?.verdict ?? null };
  });
}

export function nextFor(bundle: BundleStatus | undefined): string {
  if (bundle?.state === "passed") return `gate promote ${bundle.version}`;
  if (bundle?.state === "registered") return `gate evaluate ${bundle.version}`;
  return `gate evaluate <${bundle ? "changed " : ""}bundle>`;
}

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
