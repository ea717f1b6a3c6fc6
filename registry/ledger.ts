import * as z from "zod";
import { canonicalJson, Digest, digestOf } from "./digest.ts";
import { outOfReach } from "./errors.ts";
import { LedgerEvent } from "./events.ts";
import { jsonIn } from "./fields.ts";
import type { Store } from "./store/store.ts";

const Body = z.object({
  agent: z.string(),
  generation: z.int(),
  previous: Digest.nullable(),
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
      const entries: (z.infer<typeof Body> & { hash: string })[] = [...checked];
      const known = [...checked];
      for (const row of await store.readLedger(agent, entries.length)) {
        const generation = entries.length + 1;
        const body = Body.safeParse(jsonIn(row.body)).data;
        const isNext = body?.agent === agent && body.generation === generation && row.generation === generation;
        if (!isNext || body.previous !== (entries.at(-1)?.hash ?? null) || row.hash !== digestOf(row.body)) {
          const problem = `The ledger of ${agent} was altered at event ${generation}.`;
          throw outOfReach("ledger_corrupt", `${problem} Restore the store from a backup.`);
        }
        entries.push({ ...body, hash: row.hash });
      }
      // Events are read only once the whole chain holds, so that tampering is never mistaken for a newer gate.
      for (const entry of entries.slice(known.length)) {
        const event = LedgerEvent.safeParse(entry.event).data;
        if (!event) {
          const problem = `Event ${entry.generation} in the ledger of ${agent} is from a newer gate.`;
          throw outOfReach("store_too_new", `${problem} Upgrade gate.`);
        }
        known.push({ ...entry, event });
      }
      checked = known;
      return known;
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
