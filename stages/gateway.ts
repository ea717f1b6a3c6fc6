import { setTimeout as sleep } from "node:timers/promises";
import { badInput, messageOf } from "../registry/errors.ts";
import type { LedgerEvent } from "../registry/events.ts";
import type { Fields } from "../registry/fields.ts";
import { Controller } from "./controller.ts";
import { Lease } from "./lease.ts";
import { nowAndThen } from "./now-and-then.ts";
import { Observer } from "./observer.ts";
import { Recorder } from "./recorder.ts";
import { type Answer, type LiveRequest, Router } from "./router.ts";
import { announce, type LiveSite } from "./site.ts";
import { buildView, type Route, route, type View } from "./view.ts";

const RENEW_MS = 25;
const TICK_MS = 100;
const SWEEP_MS = 60_000;
const LAST_WRITE_MS = 60_000;

type OnChange = (event: LedgerEvent) => Promise<void>;

/** Serves an agent: follows the ledger, routes requests, records them, and acts on what they show. */
export class Gateway {
  readonly router: Router;
  readonly observer: Observer;
  readonly controller: Controller;
  readonly #site: LiveSite;
  readonly #lease: Lease;
  readonly #recorder: Recorder;
  readonly #onChange: OnChange;
  readonly #stop = new AbortController();
  readonly #background = new Set<Promise<unknown>>();
  #view: View | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  /** `onChange` is told of each change that this gateway's controller makes. */
  static async open(site: LiveSite, onChange: OnChange = async () => {}): Promise<Gateway> {
    const gateway = new Gateway({ ...site, warn: nowAndThen(site.warn) }, onChange);
    await gateway.#renew();
    gateway.#every(RENEW_MS, () => gateway.#renew());
    gateway.#every(TICK_MS, () => gateway.tick());
    gateway.#every(SWEEP_MS, () => site.store.deleteExpired(site.now().getTime()));
    return gateway;
  }

  private constructor(site: LiveSite, onChange: OnChange) {
    [this.#site, this.#onChange] = [site, onChange];
    this.#lease = new Lease(site, site.ledger);
    this.#recorder = new Recorder(site);
    this.controller = new Controller(site);
    this.observer = new Observer(site, this.#recorder);
    this.router = new Router(site, this.observer);
  }

  get view(): View {
    if (!this.#view) throw new Error("the gateway is not open");
    return this.#view;
  }

  get leaseMs(): number {
    return this.#lease.remainingMs;
  }

  route(key: string | undefined, fields: Fields): Route {
    const { view } = this;
    if (!view.active)
      throw badInput("nothing_active", `${this.#site.agent} has no active bundle. Run gate adopt, or gate promote.`);
    return route(view, view.active, key, fields, this.leaseMs > 0, this.#site.now().getTime());
  }

  handle(key: string | undefined, request: LiveRequest): Promise<Answer> {
    return this.router.run(this.view, this.route(key, request.fields), request);
  }

  /** Writes what has been observed, and lets the controller act on it. */
  tick(): Promise<void> {
    const turn = this.#turn.then(async () => {
      await this.#recorder.flush();
      const { event } = (await this.controller.tick()) ?? {};
      if (!event) return;
      this.#track(this.#onChange(event));
      this.#track(announce(this.#site, event));
    });
    this.#turn = turn.catch(() => {});
    return turn;
  }

  /** Finishes the shadows and records them, if that takes no longer than `graceMs`. */
  async close(graceMs: number): Promise<void> {
    await within(graceMs, this.router.drain());
    this.#stop.abort();
    await this.router.close();
    const finish = async (): Promise<void> => {
      await Promise.all(this.#background);
      await this.#lease.release();
      await this.tick();
      await Promise.all(this.#background);
    };
    // The replies have gone, so a store that is out of reach now is no reason to fail, or to stay.
    await within(
      LAST_WRITE_MS,
      finish().catch((error: unknown) => this.#site.warn(`The last requests were not recorded: ${messageOf(error)}`)),
    );
  }

  #renew(): Promise<void> {
    return this.#lease.renew(async (entries) => {
      this.#view = await buildView(this.#site, entries, this.#view);
    });
  }

  #every(periodMs: number, work: () => Promise<unknown>): void {
    const { signal } = this.#stop;
    const loop = async (): Promise<void> => {
      while (!signal.aborted) {
        await work().catch((error: unknown) => this.#site.warn(messageOf(error)));
        await sleep(periodMs, undefined, { signal }).catch(() => {});
      }
    };
    this.#track(loop());
  }

  #track(work: Promise<unknown>): void {
    const done = work
      .catch((error: unknown) => this.#site.warn(messageOf(error)))
      .finally(() => this.#background.delete(done));
    this.#background.add(done);
  }
}

async function within(limitMs: number, work: Promise<void>): Promise<void> {
  const done = new AbortController();
  await Promise.race([work, sleep(limitMs, undefined, { signal: done.signal })]).finally(() => done.abort());
}
