import { EPSILON } from "../../evals/stats/paired.ts";
import { percent, points, signed } from "../../evals/verdict/figures.ts";
import { count } from "../../registry/wording.ts";
import { oneLine } from "./layout.ts";
import { type Markup, markup } from "./markup.ts";
import { type ClassRow, overallRow, type Report, worstClasses } from "./report.ts";

const MOST_CLASSES = 40;
const TICK_STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5];
const MOST_STEPS = 6;

interface Axis {
  ticks: number[];
  /** How far along the axis a value is, as a CSS length. */
  at(value: number): string;
}

/** The score, overall and by class. With a baseline it plots the change and its interval; with none, the score. */
export function scorePlot(report: Report): Markup {
  const { baseline, classes, margin } = report.result;
  const rows = [overallRow(report.result, "All cases"), ...worstClasses(report, MOST_CLASSES)];
  const toneOf = (row: ClassRow): string => (report.result.partial?.cause === "early" ? "level" : toneBy(row));
  const limit = baseline ? margin && -margin : report.policy.floor;
  const ends = baseline ? rows.flatMap((row) => (row.delta ? [row.delta.low, row.delta.high] : [])) : [1];
  const axis = axisOver([0, limit ?? 0, ...ends]);
  const guides = markup`<i class="zero" style="left:${axis.at(0)}"></i>${limit ? markup`<i class="margin" style="left:${axis.at(limit)}"></i>` : ""}`;
  const tick = (value: number): Markup =>
    markup`<span style="left:${axis.at(value)}">${baseline && value > 0 ? "+" : ""}${Math.round(value * 100)}</span>`;
  const line = (row: ClassRow, index: number): Markup => markup`<tr class="${index === 0 && "total"}">
<td>${oneLine(row.name, 60)}${row.critical && markup`<span class="tag">critical</span>`}</td><td>${row.cases}</td>
${baseline && markup`<td>${percent(row.baseline)}</td>`}<td>${percent(row.candidate)}</td>
${baseline && markup`<td class="${toneOf(row)}">${signed(row.change)}</td>`}
<td class="plot ${toneOf(row)}"><div>${guides}${marks(row, axis, baseline !== null)}</div></td></tr>`;
  const more = classes.length - MOST_CLASSES;
  return markup`<h2>${baseline ? "Change" : "Score"} by class</h2><div class="scroll"><table>
<tr><th></th><th>Cases</th>${baseline && markup`<th>Baseline</th>`}<th>Candidate</th>${baseline && markup`<th>Change</th>`}
<th class="plot"><div>${axis.ticks.map(tick)}</div></th></tr>${rows.map(line)}</table></div>
<p class="soft">${more > 0 && `Not shown: ${count(more, "class", "classes")}, none worse. `}${legend(report)}</p>`;
}

function legend({ result: { mode, margin, partial }, policy }: Report): string {
  if (mode === "alone") return policy.floor ? `The dashed line is the floor of ${percent(policy.floor)}.` : "";
  const dashed = margin ? ` The dashed line is the margin of ${points(margin)}.` : "";
  if (partial?.cause === "early") return `Points of score. The run stopped early, so there are no intervals.${dashed}`;
  if (mode === "exact") return `Points of score. Neither side has any noise, so the changes are exact.${dashed}`;
  return `Points of score. Each bar is that row's own interval; the verdict is stricter before it blames one class.${dashed}`;
}

/** Colour is only for a change whose interval leaves out zero. */
function toneBy({ delta }: ClassRow): string {
  if (delta && delta.high < -EPSILON) return "worse";
  return delta && delta.low > EPSILON ? "better" : "level";
}

function marks({ delta, candidate }: ClassRow, { at }: Axis, isPaired: boolean): Markup | undefined {
  const mark = isPaired ? delta : candidate !== null && { low: 0, mean: candidate, high: candidate };
  if (!mark) return undefined;
  const title = isPaired
    ? `${signed(Math.max(-1, mark.low))} to ${signed(Math.min(1, mark.high))}`
    : percent(mark.mean);
  return markup`<i class="range" title="${title}" style="left:${at(mark.low)};right:calc(100% - ${at(mark.high)})"></i><i class="point" style="left:${at(mark.mean)}"></i>`;
}

function axisOver(values: number[]): Axis {
  const [least, most] = [Math.max(-1, Math.min(-0.01, ...values)), Math.min(1, Math.max(0.01, ...values))];
  const step = TICK_STEPS.find((size) => (most - least) / size <= MOST_STEPS) ?? 0.5;
  const [first, last] = [Math.floor(least / step + EPSILON), Math.ceil(most / step - EPSILON)];
  return {
    ticks: Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step),
    at: (value) => `${(100 * Math.min(1, Math.max(0, (value / step - first) / (last - first)))).toFixed(2)}%`,
  };
}
