import * as z from "zod";
import { Input } from "../agent/input.ts";
import type { Agent, Setting } from "../agent/run.ts";
import { type Step, stepsOf, Trace } from "../agent/trace.ts";
import { Digest } from "../registry/digest.ts";
import { outOfReach } from "../registry/errors.ts";
import { type DocumentRow, NEVER_EXPIRES } from "../registry/store/live.ts";
import type { Store } from "../registry/store/store.ts";
import { DAY_MS } from "../registry/time.ts";

/** A run that has not been heard from for this long is taken to be dead. */
const RUN_LEASE_MS = 5000;
const DEFAULT_HOLD_SECONDS = 86_400;
/** How long a record stays after its run needs nobody. One with text stays only for the app to fetch its reply. */
const KEEP_MS = { receipts: 30 * DAY_MS, text: DAY_MS };

export const OPEN_STATES = ["running", "held", "unknown"] as const;

/** A live run that made a write, waits for a person, or is kept because the policy says so. */
export const RunRecord = z.object({
  state: z.enum([...OPEN_STATES, "finished", "cancelled"]),
  bundle: Digest,
  version: z.string(),
  /** The ledger's length when it began. */
  generation: z.int(),
  startedAt: z.iso.datetime(),
  /** Null when its text was not kept. */
  input: Input.nullable(),
  holdWrites: z.string().optional(),
  /** While it runs, the end of its lease. While it is held, the time by which it must be decided. */
  untilMs: z.number(),
  trace: Trace,
  /** For a kept run that failed. */
  failures: z.object({ labels: z.array(z.string()), why: z.string() }).optional(),
});
export type RunRecord = z.infer<typeof RunRecord>;

export interface Books {
  store: Store;
  agent: string;
  now(): Date;
}

export function runsOf(agent: string): string {
  return `${agent}/runs`;
}

export function readRunRecord({ body }: DocumentRow): RunRecord {
  return RunRecord.parse(JSON.parse(body));
}

/** Keeps one live run durable. Each save is a compare-and-swap, so at most one process at a time can act for it. */
export class Journal {
  readonly #books: Books;
  readonly #id: string;
  readonly #head: Omit<RunRecord, "state" | "untilMs" | "trace">;
  readonly #keepTextMs: number;
  #revision: number;
  #saving: Promise<unknown> = Promise.resolve();
  #heartbeat: NodeJS.Timeout | undefined;
  #checkpointed: Trace | undefined;

  /** `revision` is that of the stored record, or 0 for a new run. */
  constructor(
    books: Books,
    id: string,
    head: Omit<RunRecord, "state" | "untilMs" | "trace">,
    revision: number,
    keepTextMs: number,
  ) {
    [this.#books, this.#id, this.#head, this.#revision, this.#keepTextMs] = [books, id, head, revision, keepTextMs];
  }

  /** Whether anything is stored. A run that neither writes nor waits costs the store nothing. */
  get isStored(): boolean {
    return this.#revision > 0;
  }

  /** False if another process got there first. */
  async claim(trace: Trace): Promise<boolean> {
    const snapshot = structuredClone(trace);
    this.#checkpointed = snapshot;
    const isOurs = await this.save("running", snapshot);
    // A missed beat is made up by the next, or else by the lease running out.
    const beat = (): void => void this.save("running", this.#checkpointed ?? snapshot).catch(() => false);
    if (isOurs) this.#heartbeat ??= setInterval(beat, RUN_LEASE_MS / 4).unref();
    return isOurs;
  }

  async run(
    agent: Agent,
    input: Input,
    setting: Omit<Setting, "id" | "decide" | "checkpoint">,
    from?: Trace,
  ): Promise<Trace> {
    const checkpoint = async (trace: Trace): Promise<void> => {
      if (!(await this.claim(trace))) throw outOfReach("run_taken_over", "Another process has taken over this run.");
    };
    let trace: Trace | undefined;
    try {
      trace = await agent.run(input, { id: this.#id, decide: () => "pending", checkpoint, ...setting }, from);
      return trace;
    } finally {
      clearInterval(this.#heartbeat);
      const last = trace ?? this.#checkpointed;
      // A run that broke off after a person's decision waits to be taken up again, as if its process had died.
      if (last && from && !trace && stateOf(last) === "finished") await this.save("running", last, 0);
      else if (last && (this.isStored || last.outcome === "held")) await this.save(stateOf(last), last);
    }
  }

  save(state: RunRecord["state"], trace: Trace, leaseMs = RUN_LEASE_MS): Promise<boolean> {
    const saved = this.#saving.then(() => this.#swap(state, trace, leaseMs));
    this.#saving = saved.catch(() => false);
    return saved;
  }

  async #swap(state: RunRecord["state"], trace: Trace, leaseMs: number): Promise<boolean> {
    const { store, agent, now } = this.#books;
    const nowMs = now().getTime();
    const asked = stepsOf(trace, "approval").at(-1);
    const untilMs = Math.round(
      nowMs + (state === "held" ? (asked?.expiresSeconds ?? DEFAULT_HOLD_SECONDS) * 1000 : leaseMs),
    );
    const textMs = Math.max(this.#keepTextMs, asked ? KEEP_MS.text : 0);
    const isOver = state === "finished" || state === "cancelled";
    const record = {
      ...this.#head,
      state,
      untilMs,
      trace,
      ...(isOver && textMs === 0 && { input: null, trace: receiptsOf(trace) }),
    };
    // An effect that may have happened waits for a person, for however long that takes.
    const expiresMs = state === "held" || isOver ? untilMs + (textMs || KEEP_MS.receipts) : NEVER_EXPIRES;
    const row = { id: this.#id, revision: this.#revision + 1, state, expiresMs, body: JSON.stringify(record) };
    const isOurs = await store.swapDocument(runsOf(agent), row);
    if (isOurs) this.#revision = row.revision;
    return isOurs;
  }
}

export function isInDoubt(step: Step): boolean {
  return step.kind === "tool" && (step.status === "started" || step.status === "unknown");
}

export function stateOf(trace: Trace): RunRecord["state"] {
  if (trace.outcome === "held") return "held";
  return trace.steps.some(isInDoubt) ? "unknown" : "finished";
}

/** The record of what was done, without what the user or the model said. */
function receiptsOf({ steps, state: _private, ...trace }: Trace): Trace {
  const writes = stepsOf({ steps }, "tool").filter(({ idempotencyKey }) => idempotencyKey);
  const fault = trace.fault && { ...trace.fault, message: "not kept" };
  return { ...trace, fault, output: null, steps: writes.map((step) => ({ ...step, args: null, error: undefined })) };
}
