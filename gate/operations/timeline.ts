import { badInput } from "../../registry/errors.ts";
import { phasesIn } from "../../stages/history.ts";
import { glanceAt } from "../../stages/monitor.ts";
import { describeStep, type Phase } from "../../stages/phase.ts";
import { foldLedger, versionOf } from "../../stages/release.ts";
import type { Summary } from "../../stages/summary.ts";
import { describeEvent } from "../reports/history.ts";
import type { Workspace } from "../workspace.ts";
import { type LogEvent, log } from "./log.ts";

export interface Moment extends Pick<LogEvent, "type" | "generation" | "at" | "actor" | "version"> {
  /** As `gate log` words it. */
  text: string;
  reason: string | null;
  verdict: string | null;
  decision: Extract<LogEvent, { type: "evaluated" }>["decision"] | null;
  override: boolean;
  unproven: boolean;
  /** Whether live traffic was judged from here on, so that `pastEvidence` has something to give. */
  beginsPhase: boolean;
}

export interface Timeline {
  generation: number;
  /** Newest first. */
  moments: Moment[];
  /** The versions that a rollback of the active bundle could restore, the last to be active first. */
  restorable: string[];
}

export interface PhaseEvidence {
  generation: number;
  version: string;
  stage: Phase["stage"];
  step: string;
  since: string;
  evidence: Summary;
}

export async function timeline(workspace: Workspace): Promise<Timeline> {
  const { events, versions, generation } = await log(workspace);
  const entries = (await workspace.ledger.read()).slice(0, generation);
  const release = foldLedger(entries);
  const beginnings = new Set(phasesIn(entries).map(({ phase }) => phase.generation));
  const moments = events.map(
    (event): Moment => ({
      type: event.type,
      generation: event.generation,
      at: event.at,
      actor: event.actor,
      version: event.version,
      text: describeEvent(event, versions),
      reason: ("reason" in event && event.reason) || null,
      verdict: event.type === "evaluated" ? event.verdict : null,
      decision: event.type === "evaluated" ? event.decision : null,
      override: event.type === "activated" && event.override,
      unproven: "unproven" in event && event.unproven === true,
      beginsPhase: beginnings.has(event.generation),
    }),
  );
  const restorable = [...release.tenures.keys()]
    .filter((digest) => digest !== release.active?.digest && !release.rolledBack.has(digest))
    .map((digest) => versionOf(release, digest).version);
  return { generation, moments: moments.reverse(), restorable: restorable.reverse() };
}

/** What live traffic showed in the phase that an event began. After a rollback, `status` no longer has it. */
export async function pastEvidence(workspace: Workspace, generation: number): Promise<PhaseEvidence> {
  const entries = await workspace.ledger.read();
  const phase = phasesIn(entries).find((past) => past.phase.generation === generation)?.phase;
  if (!phase) throw badInput("unknown_ref", `No stage of a rollout began at generation ${generation}.`);
  return {
    generation,
    version: versionOf(foldLedger(entries), phase.candidate).version,
    stage: phase.stage,
    step: describeStep(phase.step),
    since: new Date(phase.sinceMs).toISOString(),
    evidence: await glanceAt(workspace, phase),
  };
}
