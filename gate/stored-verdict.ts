import { Trace } from "../agent/trace.ts";
import { readDetails } from "../evals/details.ts";
import { Policy } from "../evals/policy.ts";
import { type CaseDetail, type TrialDetail, VerdictRecord } from "../evals/record.ts";
import { slotName } from "../evals/runner/slots.ts";
import type { Role } from "../evals/verdict/evidence.ts";
import { readJsonObject } from "../registry/store/objects.ts";
import type { Store } from "../registry/store/store.ts";

/** A verdict with all that it refers to. */
export interface StoredVerdict {
  id: string;
  /** When it was recorded. */
  at: string;
  record: VerdictRecord;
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

export async function readVerdict(store: Store, id: string, at: string): Promise<StoredVerdict> {
  const record = await readJsonObject(store, id, VerdictRecord);
  const details = await readDetails(store, record.details);
  return { id, at, record, details, policy: await readJsonObject(store, record.policy, Policy) };
}

/** The trials that a verdict scored, with their traces, a few cases at a time. */
export async function* storedTrials(
  store: Store,
  { record, details, at }: Pick<StoredVerdict, "record" | "details" | "at">,
): AsyncGenerator<{ item: CaseDetail; trial: ShownTrial }> {
  for (let start = 0; start < details.length; start += CASES_A_READ) {
    const wanted = details.slice(start, start + CASES_A_READ).flatMap((item) => trialsIn(record, item));
    const bodies = new Map<string, string>();
    for (const subject of new Set(wanted.map((want) => want.subject))) {
      const slots = wanted.flatMap((want) => (want.subject === subject ? want.slots : []));
      for (const { slot, body, createdMs } of await store.getTrials({ subject, sinceMs: 0 }, slots)) {
        // A trial made after the verdict is not the one that it scored.
        if (createdMs <= Date.parse(at)) bodies.set(subject + slot, body);
      }
    }
    for (const { item, trial, subject, slots } of wanted) {
      const body = slots.map((slot) => bodies.get(subject + slot)).find((found) => found !== undefined);
      yield { item, trial: { ...trial, trace: body ? Trace.parse(JSON.parse(body)) : null } };
    }
  }
}

interface Wanted {
  item: CaseDetail;
  trial: Omit<ShownTrial, "trace">;
  subject: string;
  /** Where it may be stored, in order of preference. */
  slots: string[];
}

function trialsIn(record: VerdictRecord, item: CaseDetail): Wanted[] {
  return (["baseline", "candidate"] as const).flatMap((role) => {
    const [arm, detail] = [record[role], item[role]];
    if (!arm || !detail) return [];
    return (["repeat", "look"] as const).flatMap((series) =>
      ((series === "look" ? detail.secondLook : detail.trials) ?? []).map((score, repeat) => ({
        item,
        trial: { role, version: arm.version, repeat, secondLook: series === "look", ...score },
        subject: arm.subject,
        slots: [role === "baseline", false].map((standIn) => slotName(detail.key, series, repeat, standIn)),
      })),
    );
  });
}
