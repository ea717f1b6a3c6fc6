import { eventOf, evidenceOf, judgeAgain, neverStanding } from "../../evals/record.ts";
import { readVerdict } from "../../evals/stored-verdict.ts";
import { isSameVerdict } from "../../evals/verdict/same.ts";
import { Bundle } from "../../registry/bundle.ts";
import { badInput, GateError } from "../../registry/errors.ts";
import { MB } from "../../registry/files/text.ts";
import type { Entry } from "../../registry/ledger.ts";
import { openLedger } from "../../registry/ledger.ts";
import type { Objects } from "../../registry/store/objects.ts";
import { damageInObject, readJsonObject } from "../../registry/store/objects.ts";
import type { Store } from "../../registry/store/store.ts";
import type { Workspace } from "../workspace.ts";
import type { Checked } from "./verify-pack.ts";

export interface StoreVerification extends Checked {
  kind: "store";
  objects: number;
  /** Each ledger's length and last hash. Kept elsewhere, these show later whether events were cut from its end. */
  ledgers: { agent: string; generation: number; hash: string | null }[];
}

/** Most objects are read twice, and a query for each would take longer than all the checks. */
const MOST_HELD_BYTES = 128 * MB;

/** Checks every object and every agent's ledger in the project's store, and computes each verdict again. */
export async function verifyStore({ store, now }: Workspace): Promise<StoreVerification> {
  const problems = new Set<string>();
  const noting = (error: unknown): undefined => {
    if (!(error instanceof GateError && /^(ledger|store)_corrupt$/.test(error.code))) throw error;
    problems.add(error.message.replace(/^The stored object/, "The object").replace(/ Restore .*/, ""));
  };
  // Objects are written before the events that name them, so in this order a store that is in use lacks none.
  const histories = new Map<string, readonly Entry[]>();
  for (const agent of await store.listAgents())
    histories.set(agent, (await openLedger(store, agent, "", now).read().catch(noting)) ?? []);
  const objects = await checkObjects(store, problems);

  const entries = [...histories.values()].flat();
  for (const entry of entries)
    for (const problem of (await checkEntry(objects, entry).catch(noting)) ?? []) problems.add(problem);
  // A store is made on first use, so one that was lost, or is at another address, opens as a sound and empty one.
  if (histories.size === 0 && problems.size === 0) {
    const advice = "If it should have one, check GATE_DATABASE_URL, or restore .gate/.";
    throw badInput("empty_store", `The store has no ledger, so there is nothing to verify. ${advice}`);
  }
  return {
    kind: "store",
    verified: problems.size === 0,
    problems: [...problems],
    verdicts: entries.filter(({ event }) => event.type === "evaluated").length,
    objects: objects.digests.size,
    ledgers: [...histories].map(([agent, own]) => ({ agent, generation: own.length, hash: own.at(-1)?.hash ?? null })),
    next: problems.size === 0 ? "gate status" : "restore the store from a backup, then gate verify",
  };
}

type Listed = Objects & { digests: ReadonlySet<string> };

async function checkObjects(store: Store, problems: Set<string>): Promise<Listed> {
  const [digests, held] = [new Set<string>(), new Map<string, Buffer>()];
  let bytes = 0;
  for await (const page of store.objectPages()) {
    for (const { digest, body } of page) {
      digests.add(digest);
      const damage = damageInObject(digest, body);
      if (damage) problems.add(damage);
      bytes += body.length;
      if (bytes <= MOST_HELD_BYTES) held.set(digest, body);
    }
  }
  return { digests, getObject: async (digest) => held.get(digest) ?? store.getObject(digest) };
}

async function checkEntry(objects: Listed, { event, at, agent, generation }: Entry): Promise<string[]> {
  const missing = (...named: (string | undefined)[]): string[] =>
    named.flatMap((digest) => (!digest || objects.digests.has(digest) ? [] : [`The object ${digest} is missing.`]));
  if (event.type === "registered") {
    const { code, model } = await readJsonObject(objects, event.bundle, Bundle);
    return missing(...Object.values(code), model?.provider === "fixture" ? model.answers : undefined);
  }
  if (event.type !== "evaluated") return [];

  const { id, record, details, policy } = await readVerdict(objects, event.verdict, at);
  const [evidence, place] = [evidenceOf(record, details), `event ${generation} of ${agent}`];
  const problems = missing(event.suite);
  if (!isSameVerdict(judgeAgain(evidence, policy), record))
    problems.push(`The verdict in ${place} does not follow from its scores.`);
  const due = Object.entries(eventOf(id, record, neverStanding(evidence, policy)));
  const [key] = due.find(([name, value]) => Reflect.get(event, name) !== value) ?? [];
  return key ? [...problems, `The verdict and ${place} do not agree on its ${key}.`] : problems;
}
