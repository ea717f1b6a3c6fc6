import { setImmediate as nextTurn } from "node:timers/promises";
import type { Store, TrialRow } from "../../registry/store/store.ts";
import type { Want } from "./arm.ts";

/** Trials that finish within this time of the last write share the next one. It bounds what `kill -9` can lose. */
const GROUP_MS = 25;
const BATCH_ROWS = 1000;
const BATCH_CHARS = 2_000_000;

/** Saves trials as they finish. */
export class TrialWriter {
  readonly #store: Store;
  readonly #onFailure: (error: unknown) => void;
  #pending: { want: Want; row: TrialRow }[] = [];
  #pendingChars = 0;
  #lastWriteMs = 0;
  #timer: NodeJS.Timeout | undefined;
  #writing: Promise<void> = Promise.resolve();
  /** Trials whose slot another evaluation may have filled first. What is stored is what counts. */
  readonly contested: Want[] = [];

  constructor(store: Store, onFailure: (error: unknown) => void) {
    this.#store = store;
    this.#onFailure = onFailure;
  }

  /** Gives a promise to wait for when the store has fallen behind. */
  add(want: Want, row: TrialRow): Promise<void> | undefined {
    this.#pending.push({ want, row });
    this.#pendingChars += row.body.length;
    if (this.#pending.length >= BATCH_ROWS || this.#pendingChars >= BATCH_CHARS) return this.flush();
    this.#timer ??= setTimeout(() => this.flush(), Math.max(0, this.#lastWriteMs + GROUP_MS - performance.now()));
    return undefined;
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    const batch = this.#pending;
    [this.#pending, this.#pendingChars, this.#timer, this.#lastWriteMs] = [[], 0, undefined, performance.now()];
    this.#writing = this.#writing.then(() => this.#write(batch)).catch(this.#onFailure);
    return this.#writing;
  }

  async #write(batch: { want: Want; row: TrialRow }[]): Promise<void> {
    for (const arm of new Set(batch.map(({ want }) => want.arm))) {
      const own = batch.filter(({ want }) => want.arm === arm);
      const rows = own.map(({ row }) => row);
      const written = await this.#store.putTrials(arm.shelf, rows);
      for (const { slot } of rows) arm.stored.add(slot);
      if (written < rows.length) this.contested.push(...own.map(({ want }) => want));
    }
    // Recorded answers and SQLite never wait, so without this a run would not notice Ctrl-C.
    await nextTurn();
  }
}
