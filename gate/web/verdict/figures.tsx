import type { VNode } from "preact";
import type { Breakdown } from "../../../evals/case-index.ts";
import type { Interval } from "../../../evals/stats/proportion.ts";
import { percent, points, signed } from "../../../evals/verdict/figures.ts";
import type { ArmSummary, SliceSummary } from "../../../evals/verdict/verdict.ts";
import { count, grouped, visible } from "../../../registry/wording.ts";
import type { ShownVerdict } from "../../operations/show.ts";
import { cost, latency } from "../../reports/phrases.ts";
import type { Resource } from "../data.ts";
import { Badge } from "../parts/badge.tsx";
import { Card, Facts } from "../parts/page.tsx";
import { Failure } from "../parts/states.tsx";
import { type Column, Table } from "../parts/table.tsx";
import { useSome } from "../parts/text.tsx";

const KINDS = [
  { kind: "class", key: "classes", title: "Score by class", name: "Class" },
  { kind: "label", key: "labels", title: "Rate of each label", name: "Label" },
  { kind: "metric", key: "metrics", title: "Metrics", name: "Metric" },
  { kind: "tag", key: "tags", title: "Score by tag", name: "Tag" },
] as const;

type Row = SliceSummary & { interval: Interval | undefined };

function describeInterval({ low, high }: Interval, { mode }: ShownVerdict): string {
  return mode === "exact" && low === high ? "exact" : `${signed(low)} to ${signed(high)}`;
}

export function Overall({ verdict }: { verdict: ShownVerdict }): VNode {
  const { baseline, candidate, delta, margin, missing, partial } = verdict;
  const fact = (name: string, of: (arm: ArmSummary) => string): [string, string, string | null] => [
    name,
    of(candidate),
    baseline && `baseline ${of(baseline)}`,
  ];
  const interval =
    delta && (partial?.cause === "early" ? "stopped early, so no interval" : describeInterval(delta, verdict));
  const change: [string, string, string][] = delta
    ? [["Change", `${signed(delta.mean)} points`, `${interval} · margin ${points(margin ?? 0)}`]]
    : [];
  return (
    <Card title="Overall">
      <Facts
        facts={[
          fact("Score", ({ score }) => percent(score)),
          ...change,
          fact("Latency p95", ({ p95Ms }) => latency(p95Ms)),
          fact("Cost a trial", ({ costUsd }) => cost(costUsd)),
          ["Missing", count(missing, "trial")],
        ]}
      />
    </Card>
  );
}

export function Slices({ verdict, breakdown }: { verdict: ShownVerdict; breakdown: Resource<Breakdown> }): VNode {
  const intervals = new Map(breakdown.data?.intervals.map((found) => [`${found.kind} ${found.name}`, found]));
  return (
    <>
      {breakdown.error && <Failure error={breakdown.error} retry={breakdown.reload} />}
      {KINDS.filter(({ key }) => verdict[key].length > 0).map(({ kind, key, title, name }) => {
        const rows = verdict[key].map((slice) => ({ ...slice, interval: intervals.get(`${kind} ${slice.name}`) }));
        return (
          <SliceCard
            key={kind}
            verdict={verdict}
            title={title}
            name={name}
            rows={rows}
            better={kind === "label" ? -1 : 1}
          />
        );
      })}
    </>
  );
}

interface SliceProps {
  verdict: ShownVerdict;
  title: string;
  name: string;
  rows: Row[];
  /** The sign of a change for the better. */
  better: 1 | -1;
}

function SliceCard({ verdict, title, name, rows, better }: SliceProps): VNode {
  const rank = ({ change, candidate }: Row): number => better * (change ?? candidate ?? 0);
  const [shown, more] = useSome(
    rows.toSorted((a, b) => rank(a) - rank(b)),
    12,
    "row",
  );
  const reach = Math.max(0.05, ...shown.flatMap(({ interval }) => (interval ? [-interval.low, interval.high] : [])));
  const isPaired = verdict.baseline !== null;
  const intervals: Column<Row>[] = [
    {
      name: "Interval",
      look: "number",
      cell: ({ interval }) => (interval ? describeInterval(interval, verdict) : "…"),
    },
    {
      name: better > 0 ? "← worse · better →" : "← better · worse →",
      look: "wide",
      cell: (row) => <Whisker {...row} reach={reach} better={better} />,
    },
  ];
  return (
    <Card title={title} aside={isPaired ? "worst first; changes are in points" : "worst first"}>
      <Table
        label={`${title}, as a table`}
        rows={shown}
        columns={[
          {
            name,
            cell: (row) => (
              <>
                {visible(row.name)} {row.critical && <Badge>critical</Badge>}
              </>
            ),
          },
          { name: "Cases", look: "number", cell: ({ cases }) => grouped(cases) },
          isPaired && { name: "Baseline", look: "number", cell: ({ baseline }) => percent(baseline) },
          { name: "Candidate", look: "number", cell: ({ candidate }) => percent(candidate) },
          isPaired && { name: "Change", look: "number", cell: ({ change }) => signed(change) },
          ...(isPaired && verdict.partial?.cause !== "early" ? intervals : []),
        ]}
      />
      {more}
    </Card>
  );
}

/** It has a colour only when the whole interval is on one side of no change. */
function Whisker({ interval, change, reach, better }: Row & { reach: number; better: 1 | -1 }): VNode | null {
  if (!interval) return null;
  const x = (value: number): string => `${50 + (47 * value) / reach}%`;
  const direction = better * (interval.low > 0 ? 1 : interval.high < 0 ? -1 : 0);
  return (
    <svg class={`whisker ${direction > 0 ? "good" : direction < 0 ? "bad" : "plain"}`} aria-hidden="true">
      <line class="zero" x1="50%" x2="50%" y1="0" y2="100%" />
      <line x1={x(interval.low)} x2={x(interval.high)} y1="50%" y2="50%" />
      {change !== null && <circle cx={x(change)} cy="50%" r="4" />}
    </svg>
  );
}
