import * as z from "zod";
import { type Books, DAY_MS } from "./journal.ts";
import { Observation } from "./observation.ts";
import { type Phase, streamOf } from "./phase.ts";
import { Summary } from "./summary.ts";
import { Tally } from "./tally.ts";

const BATCHES_A_READ = 200;
const PUBLISH_EVERY_MS = 1000;
const FRESH_MS = 3000;

const Batch = z.array(Observation);
const Published = z.object({ batch: z.int(), atMs: z.number(), summary: Summary });

export function talliesOf(agent: string): string {
  return `${agent}/tallies`;
}

/** Follows a phase's stream of observations. Every monitor reads the same stream, and so reaches the same evidence. */
export class Monitor {
  readonly phase: Phase;
  readonly #books: Books;
  readonly #tally: Tally;
  #batch = 0;
  #publishedMs = Number.NEGATIVE_INFINITY;

  constructor(books: Books, phase: Phase) {
    [this.#books, this.phase, this.#tally] = [books, phase, new Tally(phase)];
  }

  /** Reads only what is new. */
  async catchUp(): Promise<Summary> {
    const { store, agent, now } = this.#books;
    const [stream, atMs] = [streamOf(agent, this.phase), now().getTime()];
    for (let more = true; more; ) {
      const rows = await store.readObservations(stream, this.#batch, BATCHES_A_READ);
      for (const { batch, body } of rows) {
        for (const observation of Batch.parse(JSON.parse(body))) this.#tally.add(observation);
        this.#batch = batch;
      }
      more = rows.length === BATCHES_A_READ;
    }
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
  const { store, agent, now } = books;
  const [stream, nowMs] = [streamOf(agent, phase), now().getTime()];
  const row = await store.getDocument(talliesOf(agent), stream, nowMs);
  const published = row && Published.parse(JSON.parse(row.body));
  if (published) {
    const { batch, atMs, summary } = published;
    const isFresh = nowMs - atMs < FRESH_MS;
    const behind = (await store.readObservations(stream, batch, 1)).length > 0;
    // A short stream is quicker to read than to apologise for.
    if (behind ? isFresh && batch > BATCHES_A_READ : summary.unsettled === 0 || isFresh) return summary;
  }
  return new Monitor(books, phase).catchUp();
}
