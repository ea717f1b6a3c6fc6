import PgBoss from "pg-boss";
import * as z from "zod";
import { Input } from "../../agent/input.ts";
import type { Site } from "../../agent/runtime.ts";
import { Trace } from "../../agent/trace.ts";
import { ServiceKeys } from "../../registry/agent-parts.ts";
import { Code } from "../../registry/code.ts";
import { Digest, shortHash } from "../../registry/digest.ts";
import { badInput, messageOf } from "../../registry/errors.ts";
import { storeFailure } from "../../registry/store/queries.ts";
import { DAY_MS } from "../../registry/time.ts";
import { Approvals } from "../suite/script.ts";

/** A worker that has not been heard from for this long is taken to be dead. */
export const WORKER_LEASE_MS = 15_000;
/** How long what nobody collected stays around. */
export const LEFTOVER_MS = 3_600_000;

export const Task = z.object({
  bundle: z.object({ version: z.string(), digest: Digest }),
  /** As the evaluation worked it out. A worker whose endpoints differ would get another. */
  subject: z.string(),
  input: Input,
  setting: z.object({
    id: z.string(),
    seed: z.number(),
    mocks: z.record(z.string(), z.unknown()).optional(),
    approvals: Approvals.optional(),
  }),
});
export type Task = z.infer<typeof Task>;

/** A few trials, as one job. */
export const Share = z.object({
  /** The collection in which its worker leaves the results. */
  mailbox: z.string(),
  services: z.array(ServiceKeys.extend({ code: Code, folder: z.string().optional() })),
  tasks: z.array(Task),
});
export type Share = z.infer<typeof Share>;

/** Where workers say that they are alive. Kept apart, so that a second worker's heartbeat cannot replace a result. */
export function leasesOf(mailbox: string): string {
  return `${mailbox}/leases`;
}

export const TaskResult = z.union([
  z.object({ trace: Trace }),
  z.object({ outage: z.string() }),
  z.object({ failure: z.object({ blame: z.enum(["input", "environment"]), code: z.string(), message: z.string() }) }),
]);
export type TaskResult = z.infer<typeof TaskResult>;

export interface Queue {
  send(jobs: readonly { id: string; share: Share }[]): Promise<void>;
  take(): Promise<{ id: string; share: Share } | undefined>;
  /** How long ago a worker took it. Undefined if none has it. */
  takenMsAgo(id: string): Promise<number | undefined>;
  /** Puts a job that a worker took back in line. */
  giveBack(id: string): Promise<void>;
  remove(ids: string[]): Promise<void>;
  close(): Promise<void>;
}

/** One agent's jobs, in pg-boss, in the store's own database. */
export async function openQueue({ env, agent, warn }: Site): Promise<Queue> {
  const connectionString = env.GATE_DATABASE_URL;
  if (!connectionString) throw badInput("needs_postgres", "Workers share a Postgres store. Set GATE_DATABASE_URL.");
  const name = `trials_${shortHash(agent)}`;
  const boss = new PgBoss({ connectionString, schema: "gate_queue", max: 3, schedule: false });
  boss.on("error", (error) => warn(`The job queue failed: ${messageOf(error)}`));
  const attempt = <T>(work: Promise<T>): Promise<T> =>
    work.catch((error: unknown) => Promise.reject(storeFailure("the job queue", error)));
  await attempt(boss.start().then(() => boss.createQueue(name)));
  // pg-boss would take a job back after a fixed time, alive or not. Leases decide that here, so its limit is the longest.
  const terms = { name, retryLimit: 100, expireInSeconds: 86_000, keepUntil: new Date(Date.now() + DAY_MS) };
  return {
    // As text, since jsonb refuses NUL and half a surrogate pair.
    send: (jobs) =>
      attempt(boss.insert(jobs.map(({ id, share }) => ({ ...terms, id, data: { share: JSON.stringify(share) } })))),
    async take() {
      const [job] = await attempt(boss.fetch<{ share: string }>(name));
      return job && { id: job.id, share: Share.parse(JSON.parse(job.data.share)) };
    },
    async takenMsAgo(id) {
      const job = await attempt(boss.getJobById(name, id));
      return job?.state === "active" ? Date.now() - job.startedOn.getTime() : undefined;
    },
    giveBack: (id) => attempt(boss.fail(name, id)),
    remove: async (ids) => (ids.length > 0 ? attempt(boss.deleteJob(name, ids)) : undefined),
    close: () => boss.stop({ graceful: false }),
  };
}
