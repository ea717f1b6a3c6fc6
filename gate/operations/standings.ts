import { VerdictRecord } from "../../evals/record.ts";
import type { Decision } from "../../registry/events.ts";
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

export interface Standing
  extends Pick<VerdictRecord["candidate"], "version" | "source" | "score" | "costUsd" | "p95Ms"> {
  /** Null for the baseline. */
  verdict: { id: string; decision: Decision; expired: boolean } | null;
  /** Whether every trial of the whole suite has a score. The figures of the rest cannot be compared. */
  complete: boolean;
  /** No other complete row is at least as good on score, latency and cost, and better on one. */
  unbeaten: boolean;
}

export interface Standings {
  /** The most recently evaluated first. */
  fields: Field[];
  field: Field | null;
  rows: Standing[];
}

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
  const rows: Omit<Standing, "unbeaten">[] = [];
  const baselines: typeof rows = [];
  for (const event of (field && groups.get(field)) ?? []) {
    const record = await readJsonObject(workspace.store, event.verdict, VerdictRecord);
    const verdict = { id: event.verdict, decision: event.decision, expired: hasExpired(event, workspace.now()) };
    rows.push({ ...figuresOf(record.candidate, record), verdict });
    if (record.baseline) baselines.push({ ...figuresOf(record.baseline, record), verdict: null });
  }
  const baseline = baselines.find(({ complete }) => complete) ?? baselines[0];
  const all = [...(baseline ? [baseline] : []), ...rows];
  const ranked = all.map((row) => ({ ...row, unbeaten: row.complete && !all.some((other) => beats(other, row)) }));
  ranked.sort((a, b) => Number(b.complete) - Number(a.complete) || (b.score ?? -1) - (a.score ?? -1));
  return { fields, field: field ?? null, rows: ranked };
}

function groupVerdicts(release: Release): Map<Field, Verdicts> {
  const groups = new Map<string, Verdicts>();
  for (const event of release.verdicts.toReversed()) {
    if (event.subset !== undefined || event.bundle === event.baseline) continue;
    const id = `${event.suite.slice(-12)}-${event.baseline ? versionOf(release, event.baseline).version : "alone"}`;
    const group = groups.get(id) ?? [];
    if (!group.some(({ bundle }) => bundle === event.bundle)) groups.set(id, [...group, event]);
  }
  return new Map(
    [...groups].flatMap(([id, group]) =>
      group.slice(0, 1).map(({ suite, baseline }): [Field, Verdicts] => {
        const version = baseline && versionOf(release, baseline).version;
        return [{ id, suite, baseline: version, candidates: group.length }, group];
      }),
    ),
  );
}

function figuresOf(
  arm: VerdictRecord["candidate"],
  { partial }: VerdictRecord,
): Omit<Standing, "verdict" | "unbeaten"> {
  const { version, source, score, costUsd, p95Ms, missing } = arm;
  return { version, source, score, costUsd, p95Ms, complete: partial === null && missing === 0 && score !== null };
}

/** An unknown cost or latency is taken as the worst, so that it wins nothing. */
function beats(one: Omit<Standing, "unbeaten">, other: Omit<Standing, "unbeaten">): boolean {
  const losses = ({ score, costUsd, p95Ms }: typeof one): number[] =>
    [-(score ?? 0), costUsd, p95Ms].map((figure) => figure ?? Number.MAX_VALUE);
  const theirs = losses(other);
  const margins = losses(one).map((loss, index) => (theirs[index] ?? 0) - loss);
  return one.complete && margins.every((margin) => margin >= 0) && margins.some((margin) => margin > 0);
}
