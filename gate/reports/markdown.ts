import type { BrokenCase } from "../../evals/broken.ts";
import { percent, signed } from "../../evals/verdict/figures.ts";
import type { SliceSummary } from "../../evals/verdict/verdict.ts";
import { count } from "../../registry/wording.ts";
import { bullets, fenced, markdownTable, page, plain, section } from "./markdown-text.ts";
import {
  type ClassRow,
  DECISIONS,
  type Format,
  hasIntervals,
  meaningOf,
  notMeasured,
  overallRow,
  producedBy,
  type Report,
  sizeOf,
  subjectOf,
  worstClasses,
  worstOf,
} from "./report.ts";
import { spendingRows, summaryRows } from "./verdict.ts";

// Every list and text is bounded, so that a report of any suite fits a pull request's comment: 65,536 characters.
const MOST_LINES = 10;
const MOST_CLASSES = 20;
const MOST_OTHER_SLICES = 10;
const MOST_CHARS = 300;
const SIGNS = { pass: "✅", block: "⛔", inconclusive: "⚠️" };

export const markdown: Format = {
  verdict(report) {
    const { result, policy } = report;
    const { verdict, reasons, loosened = [], broken, baseline, lost, notes } = result;
    const brokenTitle = baseline ? "Cases that broke" : "Cases that failed";
    return page(
      `## ${SIGNS[verdict]} ${DECISIONS[verdict].word}: ${plain(subjectOf(report))}`,
      meaningOf(result),
      bullets(
        reasons.map(({ message }) => message),
        MOST_LINES,
      ),
      section("### ⚠️ This change also loosens the gate", bullets(loosened, MOST_LINES)),
      `**${plain(producedBy(result))}** ${sizeOf(report)}`,
      bullets(summaryRows(result).map((row) => row.join(": "))),
      section("### Not measured", bullets(notMeasured(result, policy))),
      section("### Figures", figures(report)),
      section(
        `### ${brokenTitle}${lost > broken.length ? ` (${broken.length} of ${lost})` : ""}`,
        ...broken.map(brokenCase),
      ),
      section("### Notes", bullets(notes, MOST_LINES)),
    );
  },
  failure: ({ code, message }) =>
    page("## ❌ No verdict", "gate could not judge this change. This is not a pass.", fenced([[code, message]], 2000)),
};

function figures(report: Report): string {
  const { baseline, classes, labels, metrics } = report.result;
  const interval = (range: ClassRow["delta"]): string =>
    range ? `${signed(Math.max(-1, range.low))} to ${signed(Math.min(1, range.high))}` : "";
  const row = (prefix: string, slice: SliceSummary, range = ""): string[] => [
    `${prefix}${slice.name}${slice.critical ? " (critical)" : ""}`,
    String(slice.cases),
    percent(slice.baseline),
    percent(slice.candidate),
    signed(slice.change),
    range,
  ];
  const overall = overallRow(report.result, "Score");
  const more = classes.length - MOST_CLASSES;
  const rows = [
    ["", "Cases", "Baseline", "Candidate", "Change", "Interval"],
    row("", overall, interval(overall.delta)),
    ...worstClasses(report, MOST_CLASSES).map((slice) => row("Class ", slice, interval(slice.delta))),
    ...(more > 0 ? [[`${count(more, "more class", "more classes")}, none worse`]] : []),
    ...worstOf(metrics, MOST_OTHER_SLICES, 1).map((slice) => row("Metric ", slice)),
    ...worstOf(labels, MOST_OTHER_SLICES, -1).map((slice) => row("Label ", slice)),
    ...spendingRows(report.result).map(([name, before, after]) => [name, "", before, after]),
  ];
  const columns = !baseline ? [0, 1, 3] : hasIntervals(report.result) ? [0, 1, 2, 3, 4, 5] : [0, 1, 2, 3, 4];
  const [header = [], ...body] = rows.map((cells) => columns.map((column) => cells[column] ?? ""));
  return markdownTable(header, body);
}

function brokenCase({ id, class: group, input, baseline, candidate, why }: BrokenCase): string {
  const scores = [baseline, candidate].flatMap((arm) => (arm ? [percent(arm.score)] : [])).join(" to ");
  const reply = (arm: BrokenCase["baseline"]): string | undefined =>
    arm?.output === null ? "(no output)" : arm?.output;
  const facts = { input, baseline: reply(baseline), candidate: reply(candidate), why };
  const given = Object.entries(facts).filter((fact): fact is [string, string] => fact[1] !== undefined);
  const name = `Case ${plain(id, 80)}${group ? ` (${plain(group, 60)})` : ""}: ${scores}`;
  return given.length > 0 ? `${name}\n\n${fenced(given, MOST_CHARS)}` : name;
}
