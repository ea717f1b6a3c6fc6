import { abbreviate } from "../../registry/wording.ts";
import { describeStep } from "../../stages/phase.ts";
import type { LogEvent, LogResult } from "../operations/log.ts";
import { moment, table } from "./layout.ts";

export function logReport({ agent, events, versions }: LogResult): string[] {
  if (events.length === 0) return [`${agent} has no history yet.`];
  const rows = events.map((event) => [
    String(event.generation),
    moment(event.at),
    event.actor,
    describeEvent(event, versions),
  ]);
  return table(rows, 4);
}

export function describeEvent(event: LogEvent, versions: Record<string, string>): string {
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
    case "rolloutStarted":
      return `started ${event.version} on ${event.steps.map(describeStep).join(", ")}${why}`;
    case "signOffAsked":
      return `asked for a sign-off on ${event.version}`;
    case "signedOff":
      return `signed off ${event.version}${why}`;
    case "advanced":
      return `advanced ${event.version} to step ${event.step + 1}${why}. ${event.evidence}`;
    case "activated":
      return `activated ${event.version}${event.override ? " by OVERRIDE" : ""}${why}${event.evidence ? `. ${event.evidence}` : ""}`;
    case "rolledBack":
      return `rolled back ${event.version}, restoring ${versions[event.to]}${why}`;
  }
}
