import { setImmediate as nextTurn } from "node:timers/promises";
import pLimit from "p-limit";
import * as z from "zod";
import { sum } from "../evals/stats/paired.ts";
import { DAY_MS } from "../registry/time.ts";
import type { Books } from "./journal.ts";
import { Observation } from "./observation.ts";
import { type Phase, streamOf } from "./phase.ts";
import { Summary } from "./summary.ts";
import { Tally } from "./tally.ts";

const FIRST_READ = 8;
const BATCHES_A_READ = 200;
/** This many observations are read in a few hundredths of a second. */
const LONG_STREAM = 5000;
const PUBLISH_EVERY_MS = 1000;
const FRESH_MS = 3000;

/** Compiled, it reads a long stream three times as fast. */
const Batch = z.compile(z.array(Observation));
const Published = z.object({ batch: z.int(), atMs: z.number(), summary: Summary });

export interface Look {
  summary: Summary;
  /** Set when the summary leaves out observations, or keys that have settled since. Only harm can be told from it. */
  outdated: boolean;
}

export function talliesOf(agent: string): string {
  return `${agent}/tallies`;
}

/** Follows a phase's stream of observations. Every monitor reads the same stream, and so reaches the same evidence. */
export class Monitor {
  readonly phase: Phase;
  readonly #books: Books;
  readonly #tally: Tally;
  readonly #inTurn = pLimit(1);
  #batch = 0;
  #publishedMs = Number.NEGATIVE_INFINITY;

  constructor(books: Books, phase: Phase) {
    [this.#books, this.phase, this.#tally] = [books, phase, new Tally(phase)];
  }

  /** Reads what is new, and stops once it has read `most` observations. True if it reached the end. */
  async #read(most: number): Promise<boolean> {
    const { store, agent } = this.#books;
    for (let [read, limit] = [0, FIRST_READ]; read < most; limit = Math.min(2 * limit, BATCHES_A_READ)) {
      const rows = await store.readObservations(streamOf(agent, this.phase), this.#batch, limit);
      for (const { batch, body } of rows) {
        if (read >= most) return false;
        const observations = Batch.parse(JSON.parse(body));
        for (const observation of observations) this.#tally.add(observation);
        [this.#batch, read] = [batch, read + observations.length];
        // SQLite never waits, so a long stream would hold up a gateway's requests, and let its lease run out.
        if (rows.length > 1) await nextTurn();
      }
      if (rows.length < limit) return true;
    }
    return false;
  }

  /** The whole of a short stream, or else its start. */
  async skim(): Promise<Look> {
    if (await this.#read(LONG_STREAM)) return { summary: await this.catchUp(), outdated: false };
    return { summary: this.#tally.summary(), outdated: true };
  }

  /** Reads only what is new. */
  catchUp(): Promise<Summary> {
    return this.#inTurn(() => this.#catchUp());
  }

  async #catchUp(): Promise<Summary> {
    const { store, agent, now } = this.#books;
    const [stream, atMs] = [streamOf(agent, this.phase), now().getTime()];
    await this.#read(Number.POSITIVE_INFINITY);
    this.#tally.settle(atMs);
    const summary = this.#tally.summary();
    if (summary.harm || atMs - this.#publishedMs >= PUBLISH_EVERY_MS) {
      const body = JSON.stringify({ batch: this.#batch, atMs, summary });
      await store.putDocuments(talliesOf(agent), [
        { id: stream, state: "", expiresMs: Math.round(this.phase.endMs + 90 * DAY_MS), body },
      ]);
      this.#publishedMs = atMs;
    }
    return summary;
  }
}

/** The evidence, to look at and not to act on: what a gateway last published, unless it is out of date. */
export async function glanceAt(books: Books, phase: Phase): Promise<Summary> {
  const last = await lastPublished(books, phase);
  return last && !last.outdated ? last.summary : new Monitor(books, phase).catchUp();
}

/** As `glanceAt`, in a time that does not grow with the traffic. Rather than read a long stream, it is out of date. */
export async function peekAt(books: Books, phase: Phase): Promise<Look> {
  const last = await lastPublished(books, phase);
  return last && (!last.outdated || isLong(last.summary)) ? last : new Monitor(books, phase).skim();
}

async function lastPublished({ store, agent, now }: Books, phase: Phase): Promise<Look | undefined> {
  const [stream, nowMs] = [streamOf(agent, phase), now().getTime()];
  const row = await store.getDocument(talliesOf(agent), stream, nowMs);
  if (!row) return undefined;
  const { batch, atMs, summary } = Published.parse(JSON.parse(row.body));
  const isFresh = nowMs - atMs < FRESH_MS;
  const behind = (await store.readObservations(stream, batch, 1)).length > 0;
  // A short stream is quicker to read than to apologise for.
  const willDo = behind ? isFresh && batch > BATCHES_A_READ : summary.unsettled === 0 || isFresh;
  return { summary, outdated: !willDo };
}

function isLong({ requests, uncounted }: Summary): boolean {
  return sum([requests.control, requests.candidate, ...Object.values(uncounted)]) >= LONG_STREAM;
}
