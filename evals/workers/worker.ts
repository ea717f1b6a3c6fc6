import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { Runtime, type Site } from "../../agent/runtime.ts";
import { subjectOf } from "../../agent/subject.ts";
import { ProviderError } from "../../models/model.ts";
import type { Registered } from "../../registry/bundle.ts";
import { badInput, GateError, messageOf } from "../../registry/errors.ts";
import { loadBundle } from "../../registry/versions.ts";
import { scriptedDecider } from "../suite/script.ts";
import {
  LEFTOVER_MS,
  openQueue,
  type Queue,
  type Share,
  type Task,
  type TaskResult,
  WORKER_LEASE_MS,
} from "./queue.ts";

const IDLE_POLL_MS = 100;
const TROUBLE_POLL_MS = 2000;
/** Processes and weights are let go after this long without work. */
const IDLE_RELEASE_MS = 30_000;

/** Runs other machines' trials until `stopped`, finishes those in hand, and gives how many it ran. */
export async function work(
  site: Site,
  concurrency: number,
  stopped: AbortSignal,
  onReady: () => void,
): Promise<number> {
  const queue = await openQueue(site);
  const bench = new Workbench(site, concurrency);
  const inHand = new Set<Promise<void>>();
  let busyMs = performance.now();
  onReady();
  try {
    while (!stopped.aborted) {
      // One share may wait, so that no slot stands empty while the next is fetched.
      const job = bench.waiting > 0 ? undefined : await queue.take().catch((error: unknown) => complain(site, error));
      if (job) {
        const serving = serve(site, queue, job.id, job.share, bench.runAll(job.share))
          .catch((error: unknown) => complain(site, error))
          .finally(() => inHand.delete(serving));
        inHand.add(serving);
      } else await sleep(bench.waiting > 0 ? 5 : IDLE_POLL_MS);
      if (inHand.size > 0) busyMs = performance.now();
      else if (performance.now() - busyMs > IDLE_RELEASE_MS) await bench.release();
    }
    await Promise.all(inHand);
    return bench.finished;
  } finally {
    await Promise.all([bench.release(), queue.close()]);
  }
}

/** A worker outlasts an outage of the store. What it could not hand in is given to another when its lease runs out. */
async function complain({ warn }: Site, error: unknown): Promise<undefined> {
  warn(messageOf(error));
  await sleep(TROUBLE_POLL_MS);
  return undefined;
}

async function serve(
  { store }: Site,
  queue: Queue,
  id: string,
  { mailbox }: Share,
  running: Promise<TaskResult[]>,
): Promise<void> {
  const post = (state: string, lifeMs: number, body: unknown): Promise<void> =>
    store.putDocuments(mailbox, [{ id, state, expiresMs: Date.now() + lifeMs, body: JSON.stringify(body) }]);
  let beats = Promise.resolve();
  const heartbeat = setInterval(() => {
    // A missed beat is made up by the next, or else by the lease running out.
    beats = beats.then(() => post("running", WORKER_LEASE_MS, null)).catch(() => {});
  }, WORKER_LEASE_MS / 5);
  const results = await running.finally(() => clearInterval(heartbeat));
  await beats;
  await post("done", LEFTOVER_MS, results);
  await queue.remove([id]);
}

/** What a worker has open: a runtime for each set of test services, and the bundles that it has checked. */
class Workbench {
  readonly #site: Site;
  readonly #inTurn: ReturnType<typeof pLimit>;
  readonly #runtimes = new Map<string, Runtime>();
  readonly #bundles = new Map<string, Registered>();
  finished = 0;

  constructor(site: Site, concurrency: number) {
    [this.#site, this.#inTurn] = [site, pLimit(concurrency)];
  }

  get waiting(): number {
    return Math.max(0, this.#inTurn.activeCount + this.#inTurn.pendingCount - this.#inTurn.concurrency);
  }

  runAll(share: Share): Promise<TaskResult[]> {
    return Promise.all(share.tasks.map((task) => this.#inTurn(() => this.#run(task, share).catch(resultOfFailure))));
  }

  async release(): Promise<void> {
    const runtimes = [...this.#runtimes.values()];
    this.#runtimes.clear();
    this.#bundles.clear();
    await Promise.all(runtimes.map((runtime) => runtime.close()));
  }

  async #run({ bundle, subject, input, setting }: Task, { services }: Share): Promise<TaskResult> {
    // Reading a bundle, and each of its files, checks it against its digest.
    const registered = this.#bundles.get(bundle.digest) ?? (await loadBundle(this.#site.store, bundle));
    this.#bundles.set(bundle.digest, registered);
    if (subjectOf(registered, services, this.#site.env) !== subject) {
      throw badInput(
        "worker_differs",
        `${bundle.version} would call other endpoints, or run on another version of gate.`,
      );
    }
    const key = JSON.stringify(services);
    const runtime = this.#runtimes.get(key) ?? new Runtime(this.#site, services);
    this.#runtimes.set(key, runtime);
    const trace = await (await runtime.open(registered, "evaluate")).run(input, {
      ...setting,
      decide: scriptedDecider(setting),
    });
    this.finished += 1;
    return { trace };
  }
}

function resultOfFailure(error: unknown): TaskResult {
  if (error instanceof ProviderError) return { outage: error.message };
  const { blame, code } = error instanceof GateError ? error : ({ blame: "environment", code: "internal" } as const);
  return { failure: { blame, code, message: messageOf(error) } };
}
