import type { BrokenCase } from "../../evals/broken.ts";
import type { Insights } from "../../evals/insights.ts";
import { dollars, milliseconds, percent, points, signed } from "../../evals/verdict/figures.ts";
import type { ArmSummary, SliceSummary, Verdict } from "../../evals/verdict/verdict.ts";
import { count, quote } from "../../registry/wording.ts";
import { insightSections } from "./insights.ts";
import { oneLine, table, WIDTH, wrap } from "./layout.ts";
import { casesRun } from "./phrases.ts";

type Arm = ArmSummary & { version?: string; source?: string };

export interface Reportable extends Verdict, Insights {
  baseline: Arm | null;
  candidate: Arm;
  broken: BrokenCase[];
  notes: string[];
  loosened?: string[] | undefined;
  repeats?: number;
  calls?: number;
}

const MOST_REASONS = 5;
const MOST_CLASSES = 8;
const MOST_OTHER_SLICES = 4;
const MOST_BROKEN = 3;

/** One screen: the decision and why, then the figures, then what broke. */
export function verdictReport(report: Reportable): string[] {
  const { reasons, notes, loosened = [] } = report;
  const more = reasons.length - MOST_REASONS;
  const sections = [
    [
      heading(report),
      ...reasons.slice(0, MOST_REASONS).flatMap(({ message }) => wrap("  - ", message)),
      ...(more > 0 ? [`  - and ${count(more, "more reason")}, which --json lists.`] : []),
    ],
    loosened.length > 0 ? ["This change also loosens the gate", ...loosened.flatMap((line) => wrap("  - ", line))] : [],
    summary(report),
    figures(report),
    ...insightSections(report),
    brokenCases(report),
    notes.flatMap((note) => wrap("Note: ", note)),
  ];
  return sections.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
}

function heading({ verdict, baseline, candidate, cases, partial, repeats, calls }: Reportable): string {
  const name = (arm: Arm): string => `${arm.version} (${arm.source})`;
  const arms = candidate.version && (baseline ? `${name(candidate)} against ${name(baseline)}` : name(candidate));
  const size = [
    casesRun({ cases, partial }),
    repeats && count(repeats, "repeat"),
    arms && calls !== undefined && count(calls, "call"),
  ];
  return `${verdict.toUpperCase()}  ${arms ? `${arms}: ` : ""}${size.filter(Boolean).join(", ")}`;
}

function summary(report: Reportable): string[] {
  if (report.delta) return table(summaryRows(report), 2);
  return report.missing > 0 ? [`  ${count(report.missing, "trial")} missing`] : [];
}

export function summaryRows({ delta, margin, ruledOut, lost, gained, missing, mode, partial }: Reportable): string[][] {
  const gaps = missing > 0 ? `${count(missing, "trial")} missing` : "";
  if (!delta) return [["Ruled out", "nothing about a drop, since there was no baseline"]];
  // An interval holds for a sample whose size was fixed beforehand.
  if (partial?.cause === "early")
    return [
      ["Cases", `${lost} lost, ${gained} gained`],
      ["Ruled out", "nothing, since the run stopped early"],
    ];
  const interval = mode === "exact" && !missing ? "exact" : `interval ${signed(delta.low)} to ${signed(delta.high)}`;
  let excluded = ruledOut === null ? "nothing" : `a drop of ${points(Math.ceil(ruledOut * 1000) / 1000)} or more`;
  if (ruledOut !== null && (mode === "exact" || ruledOut === 0)) {
    excluded = ruledOut === 0 ? "any net drop" : `a drop of more than ${points(ruledOut)}`;
  }
  return [
    ["Change", `${signed(delta.mean)} points (${interval}), margin ${points(margin ?? 0)}`],
    ["Cases", [`${lost} lost`, `${gained} gained`, gaps].filter(Boolean).join(", ")],
    ["Ruled out", `${excluded}, on these cases`],
  ];
}

function figures(report: Reportable): string[] {
  const { baseline, candidate, delta, cases, classes, labels, metrics } = report;
  const row = (name: string, size: string, before: string, after: string, change = ""): string[] =>
    baseline ? [name, size, before, after, change] : [name, size, after];
  const slices = (prefix: string, all: SliceSummary[], most: number, worstFirst: 1 | -1): string[][] => {
    // A slice that a reason names comes first, whatever its figures.
    const isNamed = (name: string): boolean => report.reasons.some(({ message }) => message.includes(quote(name)));
    const rank = ({ name, change, candidate }: SliceSummary): number =>
      worstFirst * (change ?? candidate ?? 0) - 3 * Number(isNamed(name));
    const shown = all.length > most ? all.toSorted((a, b) => rank(a) - rank(b)).slice(0, most - 1) : all;
    const rows = shown.map(({ name, critical, ...slice }) => {
      const title = `${prefix}${oneLine(name, 36)}${critical ? " (critical)" : ""}`;
      return row(title, String(slice.cases), percent(slice.baseline), percent(slice.candidate), signed(slice.change));
    });
    return all.length > most ? [...rows, [`${prefix}… ${all.length - shown.length} more`]] : rows;
  };
  return table([
    row("", "cases", "baseline", "candidate", "change"),
    row("Score", String(cases), percent(baseline?.score), percent(candidate.score), signed(delta?.mean)),
    ...slices("  ", classes, MOST_CLASSES, 1),
    ...slices("Metric ", metrics, MOST_OTHER_SLICES, 1),
    ...slices("Label ", labels, MOST_OTHER_SLICES, -1),
    ...spendingRows(report).map(([name, before, after]) => row(name, "", before, after)),
  ]);
}

export function spendingRows({ baseline, candidate }: Reportable): [name: string, before: string, after: string][] {
  const spent = (name: string, format: (arm: Arm) => string | false): [string, string, string][] => {
    const [before, after] = [baseline, candidate].map((arm) => arm && format(arm));
    return before || after ? [[name, before || "unknown", after || "unknown"]] : [];
  };
  const isPriced = [baseline, candidate].some((arm) => arm?.inputTokens != null);
  return [
    ...spent("Cost a trial", ({ costUsd }) => (costUsd === null ? isPriced && "unknown" : dollars(costUsd))),
    ...spent(
      "Tokens in, out",
      (arm) => arm.inputTokens !== null && `${Math.round(arm.inputTokens)}, ${Math.round(arm.outputTokens ?? 0)}`,
    ),
    ...spent("Latency p50", ({ p50Ms }) => p50Ms !== null && milliseconds(p50Ms)),
    ...spent("Latency p95", ({ p95Ms }) => p95Ms !== null && milliseconds(p95Ms)),
  ];
}

function brokenCases({ broken, lost, baseline }: Reportable): string[] {
  if (broken.length === 0) return [];
  const shown = broken.slice(0, MOST_BROKEN);
  const total = Math.max(lost, broken.length);
  const title = !baseline
    ? "Cases that failed"
    : `Cases that broke${total > shown.length ? ` (${shown.length} of ${total})` : ""}`;
  const room = WIDTH - 16;
  const lines = shown.flatMap((item) => {
    const scores = [item.baseline, item.candidate].filter((arm) => arm !== null).map(({ score }) => percent(score));
    const name = `${oneLine(item.id, 40)}${item.class ? ` (${oneLine(item.class, 30)})` : ""}`;
    const reply = (arm: BrokenCase["baseline"]): string | undefined =>
      arm?.output === undefined ? undefined : arm.output === null ? "(no output)" : quote(arm.output, room - 2);
    const facts = { input: item.input, baseline: reply(item.baseline), candidate: reply(item.candidate) };
    const given = Object.entries(facts).filter(([, text]) => text);
    return [
      `  · ${name}: ${scores.join(" to ")}`,
      ...given.map(([fact, text]) => `    ${fact.padEnd(10)} ${oneLine(text ?? "", room)}`),
      ...(item.why ? wrap("    why        ", item.why).slice(0, 3) : []),
    ];
  });
  return [title, ...lines];
}
