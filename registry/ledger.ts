import * as z from "zod";
import { canonicalJson, digestOf } from "./digest.ts";
import { outOfReach } from "./errors.ts";
import { LedgerEvent } from "./events.ts";
import { jsonIn } from "./json.ts";
import type { Store } from "./store/store.ts";

const WORTH_COMPILING = 2000;

const Body = z.object({
  agent: z.string(),
  generation: z.int(),
  previous: z.string().nullable(),
  at: z.iso.datetime(),
  actor: z.string(),
  event: z.unknown(),
});
export type Entry = Omit<z.infer<typeof Body>, "event"> & { event: LedgerEvent; hash: string };

/** An agent's append-only history. Each entry's hash covers the entry before it. */
export interface Ledger {
  /** Every entry, oldest first, with the chain checked. */
  read(): Promise<readonly Entry[]>;
  /** Writes the event only if `seen` is still the whole ledger. */
  append(seen: readonly Entry[], event: LedgerEvent, actor?: string): Promise<boolean>;
}

export function openLedger(store: Store, agent: string, usualActor: string, now: () => Date): Ledger {
  let checked: readonly Entry[] = [];
  return {
    async read() {
      const known = checked;
      const rows = await store.readLedger(agent, known.length);
      if (rows.length === 0) return known;
      const entries = [...known];
      let previous = known.at(-1)?.hash ?? null;
      let unreadable: number | undefined;
      const [readBody, readEvent] =
        rows.length < WORTH_COMPILING ? [Body, LedgerEvent] : [z.compile(Body), z.compile(LedgerEvent)];
      for (const [index, row] of rows.entries()) {
        const generation = known.length + index + 1;
        const body = readBody.safeParse(jsonIn(row.body, JSON.parse)).data;
        const isNext = body?.agent === agent && body.generation === generation && row.generation === generation;
        if (!isNext || body.previous !== previous || row.hash !== digestOf(row.body)) {
          const problem = `The ledger of ${agent} was altered at event ${generation}.`;
          throw outOfReach("ledger_corrupt", `${problem} Restore the store from a backup.`);
        }
        const event = readEvent.safeParse(body.event).data;
        if (event) entries.push({ agent, generation, previous, at: body.at, actor: body.actor, event, hash: row.hash });
        else unreadable ??= generation;
        previous = row.hash;
      }
      // Said only once the whole chain holds, so that tampering is never mistaken for a newer gate.
      if (unreadable) {
        const problem = `Event ${unreadable} in the ledger of ${agent} is from a newer gate.`;
        throw outOfReach("store_too_new", `${problem} Upgrade gate.`);
      }
      checked = entries;
      return entries;
    },
    append(seen, event, actor = usualActor) {
      const generation = seen.length + 1;
      const previous = seen.at(-1)?.hash ?? null;
      const body = canonicalJson({ agent, generation, previous, at: now().toISOString(), actor, event });
      return store.appendLedger(agent, { generation, hash: digestOf(body), body });
    },
  };
}

/** Decides again on the newer ledger until the write wins, or the decision is to write nothing. */
export async function appendRetrying<T extends { event?: LedgerEvent }>(
  ledger: Ledger,
  decide: (entries: readonly Entry[]) => T,
  actor?: string,
): Promise<T> {
  for (;;) {
    const entries = await ledger.read();
    const decision = decide(entries);
    if (!decision.event || (await ledger.append(entries, decision.event, actor))) return decision;
  }
}
