import { isUnbeaten, type Standing } from "../../evals/model-standing.ts";
import { VerdictRecord } from "../../evals/record.ts";
import type { Decision } from "../../registry/events.ts";
import { groupBy } from "../../registry/groups.ts";
import { readJsonObject } from "../../registry/store/objects.ts";
import { hasExpired } from "../../stages/promotion.ts";
import { type Release, versionOf } from "../../stages/release.ts";
import { readRelease, type Workspace } from "../workspace.ts";

/** The verdicts that share a suite and a baseline, and so can be set side by side. */
export interface Field {
  id: string;
  baseline: string | null;
  suite: string;
  candidates: number;
}

interface Figures extends Pick<Standing, "score" | "trials" | "missing" | "costUsd" | "p50Ms" | "p95Ms"> {
  version: string;
  source: string;
  /** Whether every trial of the whole suite has a score. The figures of the rest cannot be compared. */
  complete: boolean;
}

export interface StandingRow extends Figures {
  /** Null for the baseline. */
  verdict: { id: string; decision: Decision; expired: boolean } | null;
  /** No other complete row is at least as good on score, median latency and cost, and better on one. */
  unbeaten: boolean;
}

export interface Standings {
  /** The most recently evaluated first. */
  fields: Field[];
  field: Field | null;
  rows: StandingRow[];
}

/** The most recently evaluated. More than this cannot be told apart on a chart. */
const MOST_CANDIDATES = 100;

type Verdicts = Release["verdicts"];

/** Each bundle's newest verdict in one field. The default is the newest field with several candidates. */
export async function standings(workspace: Workspace, fieldId?: string): Promise<Standings> {
  const release = await readRelease(workspace);
  const groups = groupVerdicts(release);
  const fields = [...groups.keys()];
  const field =
    fieldId === undefined
      ? (fields.find(({ candidates }) => candidates > 1) ?? fields[0])
      : fields.find(({ id }) => id === fieldId);
  const rows: Omit<StandingRow, "unbeaten">[] = [];
  const baselines: typeof rows = [];
  for (const event of (field && groups.get(field)?.slice(0, MOST_CANDIDATES)) ?? []) {
    const record = await readJsonObject(workspace.store, event.verdict, VerdictRecord);
    const verdict = { id: event.verdict, decision: event.decision, expired: hasExpired(event, workspace.now()) };
    rows.push({ ...figuresOf(record.candidate, record), verdict });
    if (record.baseline) baselines.push({ ...figuresOf(record.baseline, record), verdict: null });
  }
  const baseline = baselines.find(({ complete }) => complete) ?? baselines[0];
  return { fields, field: field ?? null, rows: rank(baseline ? [baseline, ...rows] : rows) };
}

/** Newest first. */
function groupVerdicts(release: Release): Map<Field, Verdicts> {
  const nameOf = (digest: string | null): string | null => digest && versionOf(release, digest).version;
  const whole = release.verdicts.filter(({ subset, bundle, baseline }) => subset === undefined && bundle !== baseline);
  const groups = groupBy(whole.reverse(), ({ suite, baseline }) => [
    `${suite.slice(-12)}-${nameOf(baseline) ?? "alone"}`,
  ]);
  return new Map(
    [...groups].flatMap(([id, group]) => {
      const newest = [...groupBy(group, ({ bundle }) => [bundle]).values()].flatMap((own) => own.slice(0, 1));
      return newest.slice(0, 1).map(({ suite, baseline }): [Field, Verdicts] => {
        return [{ id, suite, baseline: nameOf(baseline), candidates: newest.length }, newest];
      });
    }),
  );
}

function figuresOf(arm: VerdictRecord["candidate"], { partial }: VerdictRecord): Figures {
  const { version, source, score, trials, missing, costUsd, p50Ms, p95Ms } = arm;
  const complete = partial === null && missing === 0 && score !== null;
  return { version, source, score, trials, missing, costUsd, p50Ms, p95Ms, complete };
}

/** It weighs only what a verdict holds. The rest takes a read of every trial, which a gateway should not be asked for. */
function rank(rows: Omit<StandingRow, "unbeaten">[]): StandingRow[] {
  const weighed = (row: Figures): Standing => ({
    ...row,
    interval: null,
    unsafe: null,
    tokensPerSecond: null,
    memoryBytes: null,
  });
  const rivals = rows.filter(({ complete }) => complete).map(weighed);
  return rows
    .map((row) => ({ ...row, unbeaten: row.complete && isUnbeaten(weighed(row), rivals) }))
    .sort((a, b) => Number(b.complete) - Number(a.complete) || (b.score ?? -1) - (a.score ?? -1));
}
