import type { BrokenCase } from "../../evals/broken.ts";
import { percent } from "../../evals/verdict/figures.ts";
import type { SliceSummary } from "../../evals/verdict/verdict.ts";
import { count } from "../../registry/wording.ts";
import { scorePlot } from "./card-plot.ts";
import { CARD_STYLE } from "./card-style.ts";
import { oneLine } from "./layout.ts";
import { type Markup, markup } from "./markup.ts";
import {
  DECISIONS,
  type Format,
  isOver,
  limitOn,
  meaningOf,
  notMeasured,
  producedBy,
  type Report,
  sizeOf,
  subjectOf,
  worstOf,
} from "./report.ts";
import { spendingRows, summaryRows } from "./verdict.ts";

const MOST_SLICES = 20;
const MOST_REASONS = 20;
const BROKEN_UNFOLDED = 2;

/** One HTML file that runs no script and loads nothing. */
export const card: Format = {
  verdict(report) {
    const { verdict, notes } = report.result;
    const body = markup`${heading(report)}
<section class="columns">${scope(report)}</section>
<section>${scorePlot(report)}</section>
${otherFigures(report)}${brokenCases(report)}
${notes.length > 0 && markup`<section class="soft"><h2>Notes</h2>${list(notes)}</section>`}`;
    return page(`${DECISIONS[verdict].word}: ${subjectOf(report)}`, body);
  },
  failure: ({ message }) =>
    page(
      "No verdict",
      markup`<header class="inconclusive"><h1><b>No verdict</b></h1>
<p>gate could not judge this change. This is not a pass.</p></header><section><pre>${message}</pre></section>`,
    ),
};

function page(title: string, body: Markup): string {
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title><style>${CARD_STYLE}</style></head>
<body><main>${body}</main></body></html>
`.text;
}

function list(lines: readonly string[]): Markup {
  return markup`<ul>${lines.map((line) => markup`<li>${line}</li>`)}</ul>`;
}

function heading(report: Report): Markup {
  const { verdict, reasons, loosened = [] } = report.result;
  const [word, meaning] = [DECISIONS[verdict].word, meaningOf(report.result)];
  const more = reasons.length > MOST_REASONS ? [`And ${count(reasons.length - MOST_REASONS, "more reason")}.`] : [];
  return markup`<header class="${verdict}"><h1><b>${word}</b> ${subjectOf(report)} <small>${sizeOf(report)}</small></h1>
<p>${meaning}</p>${list([...reasons.slice(0, MOST_REASONS).map(({ message }) => message), ...more])}
${loosened.length > 0 && markup`<aside><b>This change also loosens the gate</b>${list(loosened)}</aside>`}</header>`;
}

function scope({ result, policy }: Report): Markup {
  const shown = summaryRows(result).map(([name, text]) => markup`<li><b>${name}:</b> ${text}</li>`);
  return markup`<div><h2>What this shows</h2><ul><li><b>${producedBy(result)}</b></li>${shown}</ul></div>
<div><h2>Not measured</h2>${list(notMeasured(result, policy))}</div>`;
}

function otherFigures({ result, policy }: Report): Markup | false {
  type Line = readonly [name: Markup | string, before: string, after: Markup | string];
  const table = (title: string, lines: Line[], total = lines.length): Markup | false =>
    lines.length > 0 &&
    markup`<div><h2>${title}</h2><table><tr><th></th>${result.baseline && markup`<th>Baseline</th>`}<th>Candidate</th></tr>
${lines.map(([name, before, after]) => markup`<tr><td>${name}</td>${result.baseline && markup`<td>${before}</td>`}<td>${after}</td></tr>`)}
</table>${total > lines.length && markup`<p class="soft">Not shown: ${total - lines.length}, none worse.</p>`}</div>`;
  const line = ({ name, baseline, candidate }: SliceSummary, limit?: number | "never"): Line => [
    markup`${oneLine(name, 60)}${limit !== undefined && markup`<span class="tag">${limit === "never" ? limit : `at most ${percent(limit)}`}</span>`}`,
    percent(baseline),
    limit !== undefined && isOver(candidate, limit)
      ? markup`<b class="over">${percent(candidate)}</b>`
      : percent(candidate),
  ];
  const labels = worstOf(result.labels, MOST_SLICES, -1).map((slice) => line(slice, limitOn(slice.name, policy)));
  const metrics = worstOf(result.metrics, MOST_SLICES, 1).map((slice) => line(slice));
  const tables = [
    table("Labels, as a share of trials", labels, result.labels.length),
    table("Metrics", metrics, result.metrics.length),
    table("Cost and latency", spendingRows(result)),
  ];
  return tables.some(Boolean) && markup`<section class="columns">${tables}</section>`;
}

function brokenCases({ result: { broken, lost, baseline } }: Report): Markup | false {
  // Cases that gave the same reply tell the same story, so one of each comes first.
  const isNew = (item: BrokenCase): boolean =>
    broken.find(({ candidate }) => candidate.output === item.candidate.output) === item;
  const first = broken.filter(isNew).slice(0, BROKEN_UNFOLDED);
  const rest = broken.filter((item) => !first.includes(item));
  const title = `Cases that ${baseline ? "broke" : "failed"}${lost > broken.length ? `: the worst ${broken.length} of ${lost}` : ""}`;
  const folded =
    rest.length > 0 && markup`<details><summary>${rest.length} more</summary>${rest.map(brokenCase)}</details>`;
  return broken.length > 0 && markup`<section><h2>${title}</h2>${first.map(brokenCase)}${folded}</section>`;
}

function brokenCase({ id, class: group, input, why, baseline, candidate }: BrokenCase): Markup {
  const side = (role: string, tone: string, arm: BrokenCase["baseline"]): Markup | null =>
    arm &&
    markup`<figure class="${tone}"><figcaption>${role} · scored ${percent(arm.score)}</figcaption><pre>${arm.output === null ? "(no output)" : arm.output}</pre></figure>`;
  return markup`<article><h3>${id}${group && markup`<span class="tag">${group}</span>`}</h3><div>${input}</div>
<div class="columns">${side("Baseline", "level", baseline)}${side("Candidate", "worse", candidate)}</div>
${why && markup`<p class="soft">${why}</p>`}</article>`;
}
