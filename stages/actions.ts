import type { Runtime } from "../agent/runtime.ts";
import { stepsOf, type Trace } from "../agent/trace.ts";
import { digestOf } from "../registry/digest.ts";
import { badInput } from "../registry/errors.ts";
import type { DocumentRow } from "../registry/store/live.ts";
import { loadBundle } from "../registry/versions.ts";
import { abbreviate } from "../registry/wording.ts";
import { hasRole, type Roles } from "./config.ts";
import { type Books, isInDoubt, Journal, OPEN_STATES, type RunRecord, readRunRecord, runsOf } from "./journal.ts";
import type { Refusal } from "./refusal.ts";
import { refuse } from "./refusal.ts";
import type { Release } from "./release.ts";

/** Something that a live run needs a person for. */
export interface Action {
  id: string;
  /** `interrupted`: its process died. `unknown`: a write may or may not have happened. */
  state: "held" | "expired" | "running" | "interrupted" | "unknown";
  run: string;
  version: string;
  digest: string;
  tool: string;
  args: unknown;
  /** Who may decide it. Null when it needed no approval. */
  role: string | null;
  guard: string | null;
  expiresAt: string | null;
}

export interface Ruling {
  id: string;
  approve: boolean;
  actor: string;
  reason: string | undefined;
  /** The people in each role. */
  roles: Roles;
}

export type Decided = Refusal | { outcome: "approved" | "rejected"; action: Action; trace: Trace };

interface OpenRun {
  row: DocumentRow;
  record: RunRecord;
  action: Action;
}

export function actionOf(record: RunRecord, nowMs: number): Action {
  const { trace, version, untilMs } = record;
  const isLate = untilMs <= nowMs;
  const write = stepsOf(trace, "tool").findLast(isInDoubt);
  const asked = stepsOf(trace, "approval").findLast(({ call }) => !write || call === write.call);
  const states = { held: isLate ? "expired" : "held", running: isLate ? "interrupted" : "running" } as const;
  const { tool = "", args = null } = asked ?? write ?? stepsOf(trace, "tool").at(-1) ?? {};
  return {
    id: abbreviate(asked?.action ?? digestOf(trace.id)),
    state: record.state === "held" || record.state === "running" ? states[record.state] : "unknown",
    run: trace.id,
    version,
    digest: record.bundle,
    tool,
    args,
    role: asked?.role ?? null,
    guard: asked?.guard ?? null,
    expiresAt: record.state === "held" ? new Date(untilMs).toISOString() : null,
  };
}

async function openRuns({ store, agent, now }: Books): Promise<OpenRun[]> {
  const nowMs = now().getTime();
  return (await store.listDocuments(runsOf(agent), OPEN_STATES, nowMs)).map((row) => {
    const record = readRunRecord(row);
    return { row, record, action: actionOf(record, nowMs) };
  });
}

export async function waitingActions(books: Books): Promise<Action[]> {
  return (await openRuns(books))
    .map(({ action }) => action)
    .filter(({ state }) => state !== "running" && state !== "expired");
}

/** A stored run by its id, or an open one by its action's. */
export async function findRun(books: Books, id: string): Promise<RunRecord | undefined> {
  if (/^[0-9a-f]{12}$/.test(id)) return (await openRuns(books)).find(({ action }) => action.id === id)?.record;
  if (!id.startsWith("run_")) return undefined;
  const row = /^\w+$/.test(id) && (await books.store.getDocument(runsOf(books.agent), id, books.now().getTime()));
  if (row) return readRunRecord(row);
  throw badInput(
    "unknown_run",
    "That run is not stored. One is only if it made a write or was held, or live.keepTextDays keeps it.",
  );
}

function journalOf(books: Books, { row, record }: OpenRun): Journal {
  return new Journal(books, row.id, record, row.revision, 0);
}

/** A rollback takes down what its bundle had proposed too. Gives the number of actions that it cancelled. */
export async function cancelActions(books: Books, release: Release): Promise<number> {
  let cancelled = 0;
  for (const open of await openRuns(books)) {
    if (open.record.state !== "held" || !wasRolledBack(open.record, release)) continue;
    if (await journalOf(books, open).save("cancelled", open.record.trace)) cancelled += 1;
  }
  return cancelled;
}

function wasRolledBack({ bundle, generation }: RunRecord, { takenDown }: Release): boolean {
  return (takenDown.get(bundle) ?? 0) > generation;
}

/** Whether a ruling may go ahead. Rejected, expired, changed or undecided means never. */
function vetRuling({ record, action }: Omit<OpenRun, "row">, ruling: Ruling, release: Release): Refusal | undefined {
  const { id, role, state } = action;
  if (role && !hasRole(ruling.roles, role, ruling.actor)) {
    return refuse(
      "wrong_role",
      `${id} needs the role ${role}, and roles in gate.yaml does not give that to ${ruling.actor}.`,
      "gate status",
    );
  }
  if (state === "running")
    return refuse("already_decided", `${id} was decided already, and is being carried out.`, "gate status");
  if (state === "expired")
    return refuse("expired", `${id} expired at ${action.expiresAt}, and will never run.`, "gate status");
  if (ruling.approve && wasRolledBack(record, release)) {
    return refuse("cancelled", `${record.version} was rolled back, so ${id} will not run.`, `gate reject ${id}`);
  }
  return undefined;
}

/** Decides a held action and takes its run on, or takes up or closes a run that was interrupted. */
export async function decideAction(books: Books, runtime: Runtime, release: Release, ruling: Ruling): Promise<Decided> {
  const open = (await openRuns(books)).find(({ action }) => action.id === ruling.id);
  const gone = refuse(
    "already_decided",
    `Nothing waits under ${ruling.id}. It was decided, cancelled or never held.`,
    "gate status",
  );
  const input = open?.record.input;
  if (!open || !input) return gone;
  const refusal = vetRuling(open, ruling, release);
  if (refusal) return refusal;

  const { record, action } = open;
  const outcome = ruling.approve ? "approved" : "rejected";
  const journal = journalOf(books, open);
  // Once it is decided it is no longer held, or a run that then broke off could be decided a second time.
  const trace: Trace = structuredClone(record.trace);
  if (trace.outcome === "held") trace.outcome = undefined;
  if (!ruling.approve && (action.state !== "held" || wasRolledBack(record, release))) {
    return (await journal.save("cancelled", trace)) ? { outcome, action, trace } : gone;
  }
  for (const step of trace.steps) {
    if (step.kind === "approval" && step.decision === "pending")
      Object.assign(step, { decision: outcome, by: ruling.actor, reason: ruling.reason });
    // The runtime sends it again only if the tool is idempotent.
    if (step.kind === "tool" && step.status === "unknown") [step.status, trace.fault] = ["started", undefined];
  }
  // The bundle opens first, so that a missing key leaves the action waiting.
  const agent = await runtime.open(
    await loadBundle(books.store, { version: record.version, digest: record.bundle }),
    "live",
  );
  if (!(await journal.claim(trace))) return gone;
  return {
    outcome,
    action,
    trace: await journal.run(agent, input, { seed: trace.seed ?? 0, holdWrites: record.holdWrites }, trace),
  };
}
