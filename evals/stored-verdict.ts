import { Trace } from "../agent/trace.ts";
import { groupBy } from "../registry/groups.ts";
import type { Objects } from "../registry/store/objects.ts";
import { readJsonObject } from "../registry/store/objects.ts";
import type { Store } from "../registry/store/store.ts";
import { readDetails } from "./details.ts";
import { Policy } from "./policy.ts";
import { type CaseDetail, type TrialDetail, VerdictRecord } from "./record.ts";
import { slotName } from "./runner/slots.ts";
import type { Role } from "./verdict/evidence.ts";

export interface DatedVerdict {
  id: string;
  /** When it was recorded. */
  at: string;
  record: VerdictRecord;
}

/** A verdict with all that it refers to. */
export interface StoredVerdict extends DatedVerdict {
  details: CaseDetail[];
  policy: Policy;
}

export interface ShownTrial extends TrialDetail {
  role: Role;
  version: string;
  repeat: number;
  secondLook: boolean;
  /** Null when the trial did not run, or has expired and been replaced. */
  trace: Trace | null;
}

const CASES_A_READ = 100;

export async function readVerdict(store: Objects, id: string, at: string): Promise<StoredVerdict> {
  const record = await readJsonObject(store, id, VerdictRecord);
  const details = await readDetails(store, record.details);
  return { id, at, record, details, policy: await readJsonObject(store, record.policy, Policy) };
}

/** The trials that a verdict scored on these cases, with their traces, a few cases at a time. */
export async function* storedTrials(
  store: Store,
  { record, at }: Pick<DatedVerdict, "record" | "at">,
  cases: readonly CaseDetail[],
  roles: readonly Role[] = ["baseline", "candidate"],
): AsyncGenerator<{ item: CaseDetail; trial: ShownTrial }[]> {
  const recordedMs = Date.parse(at);
  for (let start = 0; start < cases.length; start += CASES_A_READ) {
    const wanted = cases.slice(start, start + CASES_A_READ).flatMap((item) => trialsIn(record, item, roles));
    const bodies = new Map<string, Map<string, string>>();
    for (const [subject, own] of groupBy(wanted, (want) => [want.subject])) {
      const rows = await store.getTrials(
        { subject, sinceMs: 0 },
        own.flatMap(({ slots }) => slots),
      );
      // A trial made after the verdict is not the one that it scored.
      const scored = rows.filter(({ createdMs }) => createdMs <= recordedMs);
      bodies.set(subject, new Map(scored.map(({ slot, body }) => [slot, body])));
    }
    for (const { trial, subject, slots } of wanted) {
      const body = slots.map((slot) => bodies.get(subject)?.get(slot)).find((found) => found !== undefined);
      if (body) trial.trace = Trace.parse(JSON.parse(body));
    }
    yield wanted;
  }
}

export async function trialsOf(store: Store, verdict: DatedVerdict, item: CaseDetail): Promise<ShownTrial[]> {
  const trials: ShownTrial[] = [];
  for await (const batch of storedTrials(store, verdict, [item])) trials.push(...batch.map(({ trial }) => trial));
  return trials;
}

interface Wanted {
  item: CaseDetail;
  trial: ShownTrial;
  subject: string;
  /** Where it may be stored, in order of preference. */
  slots: string[];
}

function trialsIn(record: VerdictRecord, item: CaseDetail, roles: readonly Role[]): Wanted[] {
  return roles.flatMap((role) => {
    const [arm, detail] = [record[role], item[role]];
    if (!arm || !detail) return [];
    return (["repeat", "look"] as const).flatMap((series) =>
      ((series === "look" ? detail.secondLook : detail.trials) ?? []).map((score, repeat) => ({
        item,
        trial: { role, version: arm.version, repeat, secondLook: series === "look", ...score, trace: null },
        subject: arm.subject,
        slots: (role === "baseline" ? [true, false] : [false]).map((standIn) =>
          slotName(detail.key, series, repeat, standIn),
        ),
      })),
    );
  });
}
