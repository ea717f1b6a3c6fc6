import type { Decision, Evaluated } from "../../registry/events.ts";
import type { Version } from "../../registry/versions.ts";
import { type Action, waitingActions } from "../../stages/actions.ts";
import { listGateways, type Presence } from "../../stages/lease.ts";
import { type Look, Monitor, peekAt } from "../../stages/monitor.ts";
import { type NextStep, nextStep } from "../../stages/next-step.ts";
import { describeStep, type Phase, phaseOf } from "../../stages/phase.ts";
import { hasExpired } from "../../stages/promotion.ts";
import { type Override, type Release, versionOf } from "../../stages/release.ts";
import type { Summary } from "../../stages/summary.ts";
import { readRelease, type Workspace } from "../workspace.ts";
import { type RolloutState, rolloutState } from "./change.ts";

export interface BundleStatus extends Version {
  state:
    | "active"
    | "shadow"
    | "canary"
    | "rolled back"
    | "superseded"
    | "registered"
    | "passed"
    | "blocked"
    | "inconclusive";
  /** Its newest verdict against the active bundle. `promote` also checks that the suite and policy are unchanged. */
  verdict: string | null;
}

export interface RolloutStatus extends RolloutState {
  steps: string[];
  step: number;
  since: string;
  unproven: boolean;
  /** What the evidence allows now, and why. */
  ready: NextStep["kind"];
  reason: string;
  evidence: Summary;
  /** Set when no gateway has kept a long stream's evidence up to date. `recount` reads it all. */
  outdated: boolean;
}

export interface StatusOptions {
  /** Reads every observation of the current step, however long that takes. */
  recount?: boolean | undefined;
}

export interface StatusResult {
  agent: string;
  generation: number;
  active: Version | null;
  activeSince: string | null;
  /** Set for as long as a bundle is live that went there without evidence. */
  override: Override | null;
  /** Whether the active bundle left a stage on time and a sign-off alone. */
  unproven: boolean;
  rollout: RolloutStatus | null;
  /** Set while the active bundle is held to its predecessor's rates. */
  watch: { until: string; evidence: Summary; outdated: boolean } | null;
  /** Held actions, and runs that need a person. */
  actions: Action[];
  gateways: Presence[];
  /** Newest first. */
  bundles: BundleStatus[];
  next: string;
}

const STATES = { pass: "passed", block: "blocked", inconclusive: "inconclusive" } as const satisfies Record<
  Decision,
  string
>;

/** `tally` is how it recounts. A replay passes its gateway's, which has read the stream already. */
export async function status(
  workspace: Workspace,
  { recount }: StatusOptions = {},
  tally = (phase: Phase): Promise<Summary> => new Monitor(workspace, phase).catchUp(),
): Promise<StatusResult> {
  const lookAt = async (phase: Phase): Promise<Look> =>
    recount ? { summary: await tally(phase), outdated: false } : peekAt(workspace, phase);
  const release = await readRelease(workspace);
  const { active, generation } = release;
  const bundles = bundleStates(release, workspace.now()).reverse();
  const [phase, nowMs] = [phaseOf(release), workspace.now().getTime()];
  const look = phase && (release.rollout || nowMs < phase.endMs) ? await lookAt(phase) : undefined;
  const rollout = phase && look ? rolloutStatus(release, phase, look, nowMs) : null;
  const actions = await waitingActions(workspace);
  return {
    agent: workspace.project.agent,
    generation,
    active: active ? versionOf(release, active.digest) : null,
    activeSince: active?.since ?? null,
    override: active?.override ?? null,
    unproven: active?.unproven ?? false,
    rollout,
    watch:
      phase && look && !rollout
        ? { until: new Date(phase.endMs).toISOString(), evidence: look.summary, outdated: look.outdated }
        : null,
    actions,
    gateways: (await listGateways(workspace)).map(({ name, generation }) => ({ name, generation })),
    bundles,
    next: nextCommand(rollout, actions) ?? nextFor(bundles[0]),
  };
}

const OUTDATED = { kind: "hold", reason: "What the evidence allows is not known until it is counted again." } as const;

function rolloutStatus(
  release: Release,
  phase: Phase,
  { summary: evidence, outdated }: Look,
  nowMs: number,
): RolloutStatus | null {
  const [state, { rollout }] = [rolloutState(release), release];
  if (!state || !rollout) return null;
  // Harm stays found. Anything else may have changed with what has not been counted.
  const { kind: ready, reason } = outdated && !evidence.harm ? OUTDATED : nextStep(phase, rollout, evidence, nowMs);
  const { steps, step, since, unproven } = rollout;
  return { ...state, steps: steps.map(describeStep), step, since, unproven, ready, reason, evidence, outdated };
}

function nextCommand(rollout: RolloutStatus | null, [action]: Action[]): string | undefined {
  if (rollout?.ready === "rollBack") return `gate rollback ${rollout.version}`;
  if (rollout?.outdated && !action) return "gate status --recount";
  if (rollout && (rollout.ready !== "hold" || !action))
    return `gate ${rollout.ready === "signOff" ? "approve" : "promote"} ${rollout.version}`;
  return action && `gate ${action.state === "unknown" ? "show" : "approve"} ${action.id}`;
}

export function bundleStates(release: Release, now: Date): BundleStatus[] {
  // With nothing active, as in a project that only gates pull requests, a block against any baseline shows.
  const counts = ({ baseline, decision }: Evaluated): boolean =>
    release.active ? baseline === release.active.digest : baseline === null || decision === "block";
  const current = release.verdicts.filter((verdict) => verdict.subset === undefined && counts(verdict));
  const newest = new Map(current.map((verdict) => [verdict.bundle, verdict]));
  return [...release.versions.values()].map(({ version, digest }): BundleStatus => {
    const found = newest.get(digest);
    const verdict = found && !hasExpired(found, now) ? found : undefined;
    let state: BundleStatus["state"] = verdict ? STATES[verdict.decision] : "registered";
    if (!verdict && release.tenures.has(digest)) state = "superseded";
    if (release.rolledBack.has(digest)) state = "rolled back";
    if (release.rollout?.digest === digest) state = rolloutState(release)?.stage ?? state;
    if (release.active?.digest === digest) state = "active";
    return { version, digest, state, verdict: verdict?.verdict ?? null };
  });
}

export function nextFor(bundle: BundleStatus | undefined): string {
  if (bundle?.state === "passed") return `gate promote ${bundle.version}`;
  if (bundle?.state === "registered") return `gate evaluate ${bundle.version}`;
  return `gate evaluate <${bundle ? "changed " : ""}bundle>`;
}
