import type { PlotOptions } from "@observablehq/plot";
import type { VNode } from "preact";
import { dollars, milliseconds, percent } from "../../../evals/verdict/figures.ts";
import { DAY_MS } from "../../../registry/time.ts";
import { count } from "../../../registry/wording.ts";
import type { Arm } from "../../../stages/observation.ts";
import type { Summary } from "../../../stages/summary.ts";
import { Chart, type Plot } from "../parts/chart.tsx";

interface Measure {
  title: string;
  key: "failures" | "latencyMs" | "costUsd";
  format(value: number): string;
}

interface Point {
  arm: Arm;
  at: Date;
  value: number;
  requests: number;
}

interface ChartsProps {
  series: Summary["series"];
  names: Record<Arm, string>;
}

const MEASURES: Measure[] = [
  { title: "Errors and failed checks", key: "failures", format: percent },
  { title: "Mean latency", key: "latencyMs", format: milliseconds },
  { title: "Cost a request", key: "costUsd", format: dollars },
];
const COLOURS: Record<Arm, string> = { control: "var(--baseline)", candidate: "var(--candidate)" };
const HEIGHT = 150;

export function ArmCharts({ series, names }: ChartsProps): VNode {
  return (
    <div class="charts">
      {MEASURES.map((measure) => {
        const points = pointsOf(series, measure);
        const latest = Object.values(Object.fromEntries(points.map((point) => [point.arm, point])));
        const words = latest.map(({ arm, value }) => `${names[arm]}: ${measure.format(value)}`).join("; ");
        return (
          <figure key={measure.key}>
            <figcaption>{measure.title}</figcaption>
            {points.length === 0 ? (
              <p class="empty">No cost was reported.</p>
            ) : (
              <Chart
                label={`${measure.title} over time. Latest: ${words}`}
                height={HEIGHT}
                data={points}
                draw={(plot) => lines(plot, points, measure, names)}
              />
            )}
          </figure>
        );
      })}
    </div>
  );
}

function pointsOf(series: Summary["series"], { key }: Measure): Point[] {
  return (["control", "candidate"] as const).flatMap((arm) => {
    const busy = series.filter((bucket) => bucket[arm].requests > 0);
    // An unknown cost is summed as 0, and must not be drawn as free.
    if (key === "costUsd" && busy.every((bucket) => bucket[arm].costUsd === 0)) return [];
    return busy.map(({ atMs, [arm]: sums }) => ({
      arm,
      at: new Date(atMs),
      value: sums[key] / sums.requests,
      requests: sums.requests,
    }));
  });
}

function lines(plot: Plot, points: Point[], { key, format }: Measure, names: Record<Arm, string>): PlotOptions {
  const times = points.map(({ at }) => at.getTime());
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const most = Math.max(...points.map(({ value }) => value), key === "failures" ? 0.1 : 0) || 1;
  const clock = new Intl.DateTimeFormat(
    undefined,
    last - first > DAY_MS ? { dateStyle: "short" } : { timeStyle: "medium", hourCycle: "h23" },
  );
  const place = { x: "at", y: "value" };
  const colour = ({ arm }: Point): string => COLOURS[arm];
  const tip = ({ arm, at, value, requests }: Point): string =>
    `${names[arm]}: ${format(value)}\n${count(requests, "request")} at ${at.toLocaleTimeString()}`;
  return {
    marginLeft: 62,
    marginRight: 28,
    marginTop: 10,
    marginBottom: 24,
    x: {
      type: "time",
      label: null,
      ticks: [...new Set([first, last])].map((ms) => new Date(ms)),
      tickFormat: clock.format,
    },
    y: { label: null, domain: [0, most], nice: 2, ticks: 2, tickFormat: format, grid: true, tickSize: 0 },
    marks: [
      // The control's line is the wider, so that it still shows where the two are equal.
      plot.line(points, {
        ...place,
        z: "arm",
        stroke: colour,
        strokeWidth: ({ arm }: Point) => (arm === "control" ? 3 : 1.75),
      }),
      plot.dot(points, { ...place, fill: colour, r: points.length > 24 ? 1 : 3, title: tip, tip: true }),
    ],
  };
}
