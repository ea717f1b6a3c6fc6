import { abbreviate } from "../../registry/digest.ts";
import type { LogEvent, LogResult, StatusResult } from "../operations/status.ts";
import { moment, table } from "./layout.ts";

const MOST_BUNDLES = 10;

export function statusReport({ agent, generation, active, activeSince, override, bundles }: StatusResult): string[] {
  const live =
    active && activeSince ? `${active.version} is active, since ${moment(activeSince)}` : "nothing is active";
  const rows = bundles.slice(0, MOST_BUNDLES).map(({ version, digest, state }) => [version, abbreviate(digest), state]);
  return [
    `${agent}: ${live} (generation ${generation})`,
    ...(override ? [`  OVERRIDE by ${override.actor}: ${override.reason}`] : []),
    ...(rows.length > 0 ? ["", ...table(rows, 3)] : []),
    ...(bundles.length > MOST_BUNDLES ? [`  … and ${bundles.length - MOST_BUNDLES} older`] : []),
  ];
}

export function logReport({ agent, events, versions }: LogResult): string[] {
  if (events.length === 0) return [`${agent} has no history yet.`];
  const rows = events.map((event) => [
    String(event.generation),
    moment(event.at),
    event.actor,
    describe(event, versions),
  ]);
  return table(rows, 4);
}

function describe(event: LogEvent, versions: Record<string, string>): string {
  const why = "reason" in event && event.reason ? `: ${event.reason}` : "";
  switch (event.type) {
    case "registered":
      return `registered ${event.version} (${abbreviate(event.bundle)}) from ${event.file}`;
    case "evaluated": {
      const against = event.baseline ? `against ${versions[event.baseline]}` : "alone";
      return `evaluated ${event.version} ${against}: ${event.decision} (${abbreviate(event.verdict)})`;
    }
    case "adopted":
      return `adopted ${event.version}`;
    case "activated":
      return `activated ${event.version}${event.override ? " by OVERRIDE" : ""}${why}`;
    case "rolledBack":
      return `rolled back ${event.version}, restoring ${versions[event.to]}${why}`;
  }
}
