import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import type { Entry, Ledger } from "../registry/ledger.ts";
import type { Books } from "./journal.ts";

/** A candidate is served only for this long after the ledger was last read. */
export const LEASE_MS = 5000;
const BEAT_MS = 1000;
/** How far two machines' clocks may differ. */
const CLOCK_SLACK_MS = 2000;
const ACK_POLL_MS = 10;

const Presence = z.object({ name: z.string(), generation: z.int() });
export type Presence = z.infer<typeof Presence>;

function gatewaysOf(agent: string): string {
  return `${agent}/gateways`;
}

/** A gateway's right to serve a candidate, and its word on which generation it serves. */
export class Lease {
  readonly #books: Books & { warn(message: string): void };
  readonly #ledger: Ledger;
  readonly #id = randomUUID();
  #generation = -1;
  #beatMs = Number.NEGATIVE_INFINITY;
  #untilMs = 0;
  #alarm: NodeJS.Timeout | undefined;

  constructor(books: Books & { warn(message: string): void }, ledger: Ledger) {
    [this.#books, this.#ledger] = [books, ledger];
  }

  get remainingMs(): number {
    return Math.max(0, this.#untilMs - performance.now());
  }

  /** Reads the ledger, lets `adopt` switch to it if it has moved, and only then acknowledges it. */
  async renew(adopt: (entries: readonly Entry[]) => Promise<void>): Promise<void> {
    // Being listed comes before reading: a rollback then either sees this gateway and waits, or is seen by it.
    if (performance.now() - this.#beatMs >= BEAT_MS) await this.#announce();
    const listedMs = this.#beatMs;
    const entries = await this.#ledger.read();
    const hasMoved = entries.length !== this.#generation;
    if (hasMoved) await adopt(entries);
    this.#extend(listedMs + LEASE_MS);
    if (!hasMoved) return;
    [this.#generation, this.#beatMs] = [entries.length, Number.NEGATIVE_INFINITY];
    await this.#announce();
  }

  async release(): Promise<void> {
    this.#untilMs = 0;
    clearTimeout(this.#alarm);
    await this.#books.store.deleteDocument(gatewaysOf(this.#books.agent), this.#id);
  }

  /** A store that hangs raises no error, so the end of the lease is reported by the clock. */
  #extend(untilMs: number): void {
    if (untilMs === this.#untilMs) return;
    const { agent, warn } = this.#books;
    const lapse = `The store has not answered for ${LEASE_MS / 1000} s. Until it does, ${agent} serves no candidate.`;
    this.#untilMs = untilMs;
    clearTimeout(this.#alarm);
    this.#alarm = setTimeout(warn, this.remainingMs, lapse).unref();
  }

  async #announce(): Promise<void> {
    const { store, agent, now } = this.#books;
    const startedMs = performance.now();
    const body = JSON.stringify({ name: `${hostname()}:${process.pid}`, generation: this.#generation });
    const expiresMs = now().getTime() + LEASE_MS + CLOCK_SLACK_MS;
    await store.putDocuments(gatewaysOf(agent), [{ id: this.#id, state: "up", expiresMs, body }]);
    this.#beatMs = startedMs;
  }
}

export async function listGateways({ store, agent, now }: Books): Promise<(Presence & { id: string })[]> {
  const rows = await store.listDocuments(gatewaysOf(agent), ["up"], now().getTime());
  return rows.map(({ id, body }) => ({ id, ...Presence.parse(JSON.parse(body)) }));
}

export interface Acknowledgement {
  name: string;
  /** False when it did not answer, and its lease ran out or it shut down. */
  acknowledged: boolean;
}

/** Returns once no gateway can start a request on a generation before this one with a candidate. */
export async function awaitGateways(books: Books, generation: number): Promise<Acknowledgement[]> {
  const deadlineMs = performance.now() + LEASE_MS;
  const seen = new Map<string, Acknowledgement>();
  for (;;) {
    const gateways = await listGateways(books);
    for (const { id, name, generation: serving } of gateways)
      seen.set(id, { name, acknowledged: serving >= generation });
    if (gateways.every((gateway) => gateway.generation >= generation) || performance.now() >= deadlineMs)
      return [...seen.values()];
    await sleep(ACK_POLL_MS);
  }
}
