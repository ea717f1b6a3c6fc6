import type { PlotOptions } from "@observablehq/plot";
import type { VNode } from "preact";
import { useLocation } from "preact-iso/router";
import { dollars, milliseconds, percent } from "../../../evals/verdict/figures.ts";
import { abbreviate, count } from "../../../registry/wording.ts";
import type { StandingRow, Standings } from "../../operations/standings.ts";
import { useData } from "../data.ts";
import type { Agent } from "../fleet.ts";
import { at, verdictLink } from "../links.ts";
import { Badge } from "../parts/badge.tsx";
import { Chart, type Plot } from "../parts/chart.tsx";
import { type AgentProps, Card, Page } from "../parts/page.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";

interface Axis {
  name: string;
  key: "p50Ms" | "costUsd";
  title: string;
  format(value: number): string;
  none: string;
}

const AXES: Axis[] = [
  { name: "latency", key: "p50Ms", title: "Latency p50", format: milliseconds, none: "No complete run has a latency." },
  { name: "cost", key: "costUsd", title: "Cost a trial", format: dollars, none: "No complete run has a known cost." },
];

export function ModelsPage({ agent }: AgentProps): VNode {
  const { query, route } = useLocation();
  const found = useData<Standings>(at(agent, ["standings"], { field: query.field }), { generation: agent.generation });
  const { fields = [], field } = found.data ?? {};
  const picker = fields.length > (field ? 1 : 0) && (
    <label class="inline">
      Judged
      <select
        value={field?.id}
        onChange={(event) => route(at(agent, ["models"], { field: event.currentTarget.value }))}
      >
        {!field && <option>Choose…</option>}
        {fields.map(({ id, baseline, suite, candidates }) => (
          <option key={id} value={id}>
            {baseline ? `against ${baseline}` : "alone"}, suite {abbreviate(suite)} ({count(candidates, "candidate")})
          </option>
        ))}
      </select>
    </label>
  );
  return (
    <Page
      title="Compare models"
      subtitle="Each bundle's newest verdict on the same suite, against the same baseline."
      agent={agent}
      actions={picker}
    >
      <Loaded from={found}>
        {({ rows }) =>
          rows.length === 0 ? (
            <Empty title="There are no verdicts to compare here.">
              Write a bundle for each model, then run <code>gate evaluate small.yaml large.yaml</code>.
            </Empty>
          ) : (
            <>
              <div class="columns">
                {AXES.map((axis) => (
                  <TradeOff key={axis.key} axis={axis} rows={rows} />
                ))}
              </div>
              <Figures agent={agent} rows={rows} />
              {field && rows.filter(({ verdict }) => verdict).length < field.candidates && (
                <p class="muted small">Of {count(field.candidates, "candidate")}, only the newest are shown.</p>
              )}
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function TradeOff({ axis, rows }: { axis: Axis; rows: StandingRow[] }): VNode {
  const known = rows.filter((row) => row.complete && row[axis.key] !== null);
  const title = `Score against ${axis.name}`;
  return (
    <Card title={title} aside="up and to the left is better">
      {known.length === 0 ? (
        <Empty title={axis.none}>
          {axis.key === "costUsd" && (
            <>
              Give the bundle's model a <code>price</code>.
            </>
          )}
        </Empty>
      ) : (
        <Chart
          label={`${title}. The table below has the figures.`}
          height={280}
          data={known}
          draw={(plot) => scatter(plot, axis, known)}
        />
      )}
    </Card>
  );
}

function scatter(plot: Plot, { key, title, format }: Axis, rows: StandingRow[]): PlotOptions {
  const colour = ({ verdict }: StandingRow): string => (verdict ? "var(--candidate)" : "var(--baseline)");
  const place = { x: key, y: "score" };
  const most = Math.max(...rows.map((row) => row[key] ?? 0)) || 1;
  const least = Math.max(0, Math.min(...rows.map(({ score }) => score ?? 0)) - 0.1);
  return {
    marginLeft: 52,
    marginRight: 30,
    marginTop: 28,
    marginBottom: 42,
    x: {
      label: title,
      labelArrow: "none",
      labelAnchor: "center",
      domain: [0, most * 1.1],
      ticks: 4,
      tickFormat: format,
    },
    y: { label: null, domain: [least, 1], ticks: 5, tickFormat: percent, grid: true, tickSize: 0 },
    marks: [
      plot.dot(rows, {
        ...place,
        r: 6,
        stroke: colour,
        strokeWidth: 2,
        fill: (row: StandingRow) => (row.unbeaten ? colour(row) : "var(--surface)"),
        title: (row: StandingRow) => `${row.version} (${row.source})\n${percent(row.score)}, ${format(row[key] ?? 0)}`,
        tip: true,
      }),
      plot.text(rows, { ...place, text: "version", dy: -15, fill: "var(--text)", fontWeight: 600 }),
    ],
  };
}

function Figures({ agent, rows }: { agent: Agent; rows: StandingRow[] }): VNode {
  const standing = ({ complete, unbeaten }: StandingRow): VNode | false =>
    complete ? unbeaten && <Badge tone="trial">unbeaten</Badge> : <Badge>incomplete</Badge>;
  const verdictOf = ({ verdict }: StandingRow): VNode =>
    verdict ? (
      <a href={verdictLink(agent, verdict.id)}>
        <Badge>{verdict.expired ? "expired" : verdict.decision}</Badge>
      </a>
    ) : (
      <Badge>baseline</Badge>
    );
  return (
    <Card title="Figures">
      <Table
        label="Bundles compared"
        rows={rows}
        columns={[
          { name: "Bundle", cell: ({ version }) => <a href={at(agent, ["bundles", version])}>{version}</a> },
          { name: "Model", cell: ({ source }) => source },
          { name: "Verdict", cell: verdictOf },
          { name: "Score", look: "number", cell: ({ score }) => percent(score) },
          ...AXES.map(({ title, key, format }) => ({
            name: title,
            look: "number" as const,
            cell: ({ [key]: value }: StandingRow) => (value === null ? "unknown" : format(value)),
          })),
          { name: "Trade-off", cell: standing },
        ]}
      />
      <p class="muted small">
        Unbeaten, a filled dot: no other is as good on all three figures and better on one. It takes no account of
        noise, and is not a pass. A run with missing trials is incomplete, and is not drawn.
      </p>
    </Card>
  );
}
