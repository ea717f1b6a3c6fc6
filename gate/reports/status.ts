import { percent } from "../../evals/verdict/figures.ts";
import { abbreviate, count } from "../../registry/wording.ts";
import type { Action } from "../../stages/actions.ts";
import type { Summary } from "../../stages/summary.ts";
import { FAILURES } from "../../stages/tally.ts";
import type { RolloutStatus, StatusResult } from "../operations/status.ts";
import { moment, table, wrap } from "./layout.ts";
import { notEvidence } from "./phrases.ts";
import { callText } from "./trace.ts";

const MOST_ROWS = 10;
const OUTDATED =
  "OUT OF DATE: no gateway has kept these figures current. gate status --recount reads every observation.";

export function statusReport(status: StatusResult): string[] {
  const { agent, generation, active, activeSince, override, unproven, rollout, watch, actions, gateways, bundles } =
    status;
  const live =
    active && activeSince ? `${active.version} is active, since ${moment(activeSince)}` : "nothing is active";
  const rows = bundles.map(({ version, digest, state }) => [version, abbreviate(digest), state]);
  return [
    `${agent}: ${live} (generation ${generation}${gateways.length > 0 ? `, ${count(gateways.length, "gateway")}` : ""})`,
    ...(override ? wrap("  ", `OVERRIDE by ${override.actor}: ${override.reason}`) : []),
    ...(unproven ? ["  UNPROVEN: it left a stage on time and a sign-off, without the evidence."] : []),
    ...(rollout ? ["", ...rolloutLines(rollout)] : []),
    ...(watch ? ["", `It is watched until ${moment(watch.until)}.`, ...evidenceLines(watch.evidence, false)] : []),
    ...((rollout ?? watch)?.outdated ? wrap("  ", OUTDATED) : []),
    ...(actions.length > 0 ? ["", "Waiting for a person", ...some(actions.map(actionRow), 4)] : []),
    ...(rows.length > 0 ? ["", ...some(rows, 3)] : []),
  ];
}

function some(rows: string[][], textColumns: number): string[] {
  return [
    ...table(rows.slice(0, MOST_ROWS), textColumns),
    ...(rows.length > MOST_ROWS ? [`  … and ${rows.length - MOST_ROWS} more`] : []),
  ];
}

function actionRow(action: Action): string[] {
  const state =
    action.state === "held" ? `needs ${action.role}` : action.state === "unknown" ? "outcome unknown" : action.state;
  return [action.id, action.version, state, callText(action, 60)];
}

function rolloutLines({ version, steps, step, since, unproven, reason, evidence, stage }: RolloutStatus): string[] {
  const pipeline = [...steps, "active"].map((name, index) => (index === step ? `[${name}]` : name)).join(" > ");
  const pairs = evidence.requests.candidate;
  return [
    `${version} is rolling out, in this step since ${moment(since)}${unproven ? " (UNPROVEN in an earlier one)" : ""}`,
    `  ${pipeline}`,
    ...wrap("  ", reason),
    ...evidenceLines(evidence, true),
    ...(stage === "shadow" && pairs > 0
      ? [`  The two gave the same reply to ${percent(evidence.agreed / pairs)} of requests.`]
      : []),
  ];
}

function evidenceLines({ requests, keys, metrics, uncounted }: Summary, hasControl: boolean): string[] {
  const row = (name: string, control: string, candidate: string, advance = "", rollBack = ""): string[] =>
    hasControl ? [name, control, candidate, advance, rollBack] : [name, candidate, rollBack];
  const progress = (share: number): string => `${Math.floor(share * 100)}%`;
  const figures = table([
    row("", "active", hasControl ? "candidate" : "active", "to advance", "to roll back"),
    row("Requests", String(requests.control), String(requests.candidate)),
    row("Keys", String(keys.control), String(keys.candidate)),
    ...metrics.map(({ name, rates, towardsAdvance, towardsRollback }) =>
      row(
        `  ${FAILURES[name]}`,
        percent(rates.control),
        percent(rates.candidate),
        progress(towardsAdvance),
        progress(towardsRollback),
      ),
    ),
  ]);
  const leftOut = notEvidence(uncounted);
  return [...(requests.control + requests.candidate > 0 ? ["", ...figures] : []), ...(leftOut ? [`  ${leftOut}`] : [])];
}
