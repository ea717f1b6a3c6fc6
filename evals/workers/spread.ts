import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import type { Agent } from "../../agent/run.ts";
import { Runtime, type Site } from "../../agent/runtime.ts";
import { subjectOf } from "../../agent/subject.ts";
import type { ServiceSpec } from "../../agent/tools/services.ts";
import type { Trace } from "../../agent/trace.ts";
import { ProviderError } from "../../models/model.ts";
import type { Registered } from "../../registry/bundle.ts";
import { GateError, outOfReach } from "../../registry/errors.ts";
import { openQueue, type Queue, Task, TaskResult, WORKER_LEASE_MS } from "./queue.ts";

const SHARE_SIZE = 4;
const POLL_MS = 25;
const LOOK_FOR_DEAD_MS = 3000;
const LONELY_MS = 120_000;

interface Waiting {
  task: Task;
  resolve(trace: Trace): void;
  reject(error: unknown): void;
}

/**
 * A runtime whose bundles run on workers. The runner above it is the same one: it alone stores and scores trials, and
 * each gets one answer, so a share that two workers both ran still counts once.
 */
export class SpreadRuntime extends Runtime {
  readonly #site: Site;
  readonly #services: readonly ServiceSpec[];
  readonly #mailbox = `work/${randomUUID()}`;
  readonly #unsent: Waiting[] = [];
  readonly #sent = new Map<string, Waiting[]>();
  #queue: Promise<Queue> | undefined;
  #pump: Promise<void> | undefined;

  constructor(site: Site, services: readonly ServiceSpec[]) {
    super(site, services);
    [this.#site, this.#services] = [site, services];
    this.cancelled.addEventListener("abort", () => {
      for (const { reject } of [...this.#unsent, ...[...this.#sent.values()].flat()]) reject(this.cancelled.reason);
    });
  }

  override async open(registered: Registered): Promise<Agent> {
    this.#queue ??= openQueue(this.#site);
    const queue = await this.#queue;
    this.#pump ??= this.#exchange(queue).catch((error: unknown) => this.cancel(error));
    const { version, digest } = registered;
    return {
      run: (input, setting) =>
        new Promise((resolve, reject) => {
          this.cancelled.throwIfAborted();
          const subject = subjectOf(registered, this.#services, this.#site.env);
          this.#unsent.push({
            task: { bundle: { version, digest }, subject, input, setting: Task.shape.setting.parse(setting) },
            resolve,
            reject,
          });
        }),
    };
  }

  override async close(): Promise<void> {
    await super.close();
    await this.#pump;
    const queue = await this.#queue?.catch(() => undefined);
    // What no worker has begun would only cost money.
    await queue?.remove([...this.#sent.keys()]).finally(queue.close);
  }

  async #exchange(queue: Queue): Promise<void> {
    const { store } = this.#site;
    let [heardMs, lookedMs] = [performance.now(), performance.now()];
    while (!this.cancelled.aborted) {
      await this.#send(queue);
      const done = await store.listDocuments(this.#mailbox, ["done"], Date.now());
      for (const { id, body } of done) {
        this.#deliver(id, z.array(TaskResult).parse(JSON.parse(body)));
        await store.deleteDocument(this.#mailbox, id);
      }
      if (done.length > 0 || this.#sent.size === 0) heardMs = performance.now();
      if (performance.now() - lookedMs > LOOK_FOR_DEAD_MS) {
        lookedMs = performance.now();
        if (await this.#takeBackFromDead(queue)) heardMs = lookedMs;
      }
      if (performance.now() - heardMs > LONELY_MS) {
        throw outOfReach(
          "no_workers",
          `No worker has taken any work for ${LONELY_MS / 1000} s. Start one with gate worker.`,
        );
      }
      await sleep(POLL_MS);
    }
  }

  async #send(queue: Queue): Promise<void> {
    const jobs = [];
    while (this.#unsent.length > 0) {
      const [id, waiting] = [randomUUID(), this.#unsent.splice(0, SHARE_SIZE)];
      this.#sent.set(id, waiting);
      jobs.push({
        id,
        share: { mailbox: this.#mailbox, services: [...this.#services], tasks: waiting.map(({ task }) => task) },
      });
    }
    if (jobs.length > 0) await queue.send(jobs);
  }

  #deliver(id: string, results: readonly TaskResult[]): void {
    for (const [index, { resolve, reject }] of this.#sent.get(id)?.entries() ?? []) {
      const result = results[index] ?? { outage: "the worker gave no result" };
      if ("trace" in result) resolve(result.trace);
      else if ("outage" in result) reject(new ProviderError("transient", result.outage));
      else reject(new GateError(result.failure.blame, result.failure.code, `on a worker, ${result.failure.message}`));
    }
    this.#sent.delete(id);
  }

  /** Gives whether any worker is alive and at work. */
  async #takeBackFromDead(queue: Queue): Promise<boolean> {
    const leases = await this.#site.store.listDocuments(this.#mailbox, ["running", "done"], Date.now());
    const alive = new Set(leases.map(({ id }) => id));
    for (const id of this.#sent.keys()) {
      if (!alive.has(id) && ((await queue.takenMsAgo(id)) ?? 0) > WORKER_LEASE_MS) await queue.giveBack(id);
    }
    return alive.size > 0;
  }
}
