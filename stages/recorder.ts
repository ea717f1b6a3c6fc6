import { messageOf } from "../registry/errors.ts";
import type { NewDocument } from "../registry/store/live.ts";
import { type Books, runsOf } from "./journal.ts";
import type { Observation } from "./observation.ts";
import { streamOf } from "./phase.ts";

/** What waits while the store is out of reach. Beyond this, the newest is dropped, on both arms alike. */
const MOST_OBSERVATIONS = 100_000;
const MOST_TEXT_CHARS = 64_000_000;

/** Writes what a gateway sees in batches, so that no request waits for the store. */
export class Recorder {
  readonly #books: Books & { warn(message: string): void };
  readonly #observations = new Map<number, Observation[]>();
  #runs: NewDocument[] = [];
  #runChars = 0;

  constructor(books: Books & { warn(message: string): void }) {
    this.#books = books;
  }

  observe(generation: number, observation: Observation): void {
    const waiting = this.#observations.get(generation) ?? [];
    this.#observations.set(generation, waiting);
    if (waiting.length < MOST_OBSERVATIONS) waiting.push(observation);
  }

  keep(run: NewDocument): void {
    this.#runChars += run.body.length;
    if (this.#runChars < MOST_TEXT_CHARS) this.#runs.push(run);
  }

  /** Observations that could not be written stay for the next try. Calls must not overlap. */
  async flush(): Promise<void> {
    const { store, agent, warn } = this.#books;
    for (const [generation, waiting] of this.#observations) {
      const sent = waiting.length;
      await store.appendObservations(streamOf(agent, { generation }), JSON.stringify(waiting));
      waiting.splice(0, sent);
      if (waiting.length === 0) this.#observations.delete(generation);
    }
    const runs = this.#runs;
    [this.#runs, this.#runChars] = [[], 0];
    if (runs.length === 0) return;
    await store
      .putDocuments(runsOf(agent), runs)
      .catch((error: unknown) => warn(`Live text was not kept: ${messageOf(error)}`));
  }
}
