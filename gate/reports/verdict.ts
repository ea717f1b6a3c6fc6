import type { Insights } from "../../evals/insights.ts";
import type { BrokenCase } from "../../evals/record.ts";
import { dollars, milliseconds, percent, points, signed } from "../../evals/verdict/figures.ts";
import type { ArmSummary, SliceSummary, Verdict } from "../../evals/verdict/verdict.ts";
import { count, quote } from "../../registry/wording.ts";
import { insightSections } from "./insights.ts";
import { oneLine, table, WIDTH, wrap } from "./layout.ts";

type Arm = ArmSummary & { version?: string; source?: string };

export interface Reportable extends Verdict, Insights {
  baseline: Arm | null;
  candidate: Arm;
  broken: BrokenCase[];
  notes: string[];
  repeats?: number;
  calls?: number;
}

const MOST_REASONS = 5;
const MOST_CLASSES = 8;
const MOST_OTHER_SLICES = 4;
const MOST_BROKEN = 3;

/** One screen: the decision and why, then the figures, then what broke. */
export function verdictReport(report: Reportable): string[] {
  const { reasons, notes } = report;
  const more = reasons.length - MOST_REASONS;
  const sections = [
    [
      heading(report),
      ...reasons.slice(0, MOST_REASONS).flatMap(({ message }) => wrap("  - ", message)),
      ...(more > 0 ? [`  - and ${count(more, "more reason")}, which --json lists.`] : []),
    ],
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
    partial && cases < partial.of ? `${cases} of ${count(partial.of, "case")}` : count(cases, "case"),
    repeats && count(repeats, "repeat"),
    arms && calls !== undefined && count(calls, "call"),
  ];
  return `${verdict.toUpperCase()}  ${arms ? `${arms}: ` : ""}${size.filter(Boolean).join(", ")}`;
}

function summary({ delta, margin, ruledOut, lost, gained, missing, mode, partial }: Reportable): string[] {
  const gaps = missing > 0 ? `${count(missing, "trial")} missing` : "";
  if (!delta) return gaps ? [`  ${gaps}`] : [];
  // An interval holds for a sample whose size was fixed beforehand.
  if (partial?.cause === "early") return table([["Cases", `${lost} lost, ${gained} gained`]], 2);
  const interval = mode === "exact" && !missing ? "exact" : `interval ${signed(delta.low)} to ${signed(delta.high)}`;
  let excluded = ruledOut === null ? "nothing" : `a drop of ${points(Math.ceil(ruledOut * 1000) / 1000)} or more`;
  if (ruledOut !== null && (mode === "exact" || ruledOut === 0)) {
    excluded = ruledOut === 0 ? "any net drop" : `a drop of more than ${points(ruledOut)}`;
  }
  const rows = [
    ["Change", `${signed(delta.mean)} points (${interval}), margin ${points(margin ?? 0)}`],
    ["Cases", [`${lost} lost`, `${gained} gained`, gaps].filter(Boolean).join(", ")],
    ["Ruled out", `${excluded}, on these cases`],
  ];
  return table(rows, 2);
}

function figures({ baseline, candidate, delta, cases, classes, labels, metrics }: Reportable): string[] {
  const row = (name: string, size: string, before: string, after: string, change = ""): string[] =>
    baseline ? [name, size, before, after, change] : [name, size, after];
  const slices = (prefix: string, all: SliceSummary[], most: number, worstFirst: 1 | -1): string[][] => {
    const rank = ({ change, candidate }: SliceSummary): number => worstFirst * (change ?? candidate ?? 0);
    const shown = all.length > most ? all.toSorted((a, b) => rank(a) - rank(b)).slice(0, most - 1) : all;
    const rows = shown.map(({ name, critical, ...slice }) => {
      const title = `${prefix}${oneLine(name, 36)}${critical ? " (critical)" : ""}`;
      return row(title, String(slice.cases), percent(slice.baseline), percent(slice.candidate), signed(slice.change));
    });
    return all.length > most ? [...rows, [`${prefix}… ${all.length - shown.length} more, none worse`]] : rows;
  };
  const spent = (name: string, format: (arm: Arm) => string | false): string[][] => {
    const [before, after] = [baseline, candidate].map((arm) => arm && format(arm));
    return before || after ? [row(name, "", before || "unknown", after || "unknown")] : [];
  };
  const isPriced = [baseline, candidate].some((arm) => arm?.inputTokens != null);
  return table([
    row("", "cases", "baseline", "candidate", "change"),
    row("Score", String(cases), percent(baseline?.score), percent(candidate.score), signed(delta?.mean)),
    ...slices("  ", classes, MOST_CLASSES, 1),
    ...slices("Metric ", metrics, MOST_OTHER_SLICES, 1),
    ...slices("Label ", labels, MOST_OTHER_SLICES, -1),
    ...spent("Cost a trial", ({ costUsd }) => (costUsd === null ? isPriced && "unknown" : dollars(costUsd))),
    ...spent(
      "Tokens in, out",
      (arm) => arm.inputTokens !== null && `${Math.round(arm.inputTokens)}, ${Math.round(arm.outputTokens ?? 0)}`,
    ),
    ...spent("Latency p50", ({ p50Ms }) => p50Ms !== null && milliseconds(p50Ms)),
    ...spent("Latency p95", ({ p95Ms }) => p95Ms !== null && milliseconds(p95Ms)),
  ]);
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
