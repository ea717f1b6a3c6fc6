import { percent, signed } from "../../evals/verdict/figures.ts";
import { abbreviate, count, megabytes } from "../../registry/wording.ts";
import type { CompareModelsResult, ModelRow } from "../operations/compare-models.ts";
import type { CachedModel, ListModelsResult, PullResult, VerifyModelsResult } from "../operations/models.ts";
import { firstReasons } from "./candidates.ts";
import { oneLine, table, wrap } from "./layout.ts";
import { cost, latency } from "./phrases.ts";

const HEADS = ["", "Model", "Verdict", "Score (95%)", "Change", "Unsafe", "Tok/s", "p50", "p95", "Memory", "Cost"];

export function pullReport({ model, bytes, path }: PullResult): string[] {
  const keys = Object.entries(model).map(([key, value]) => `    ${key}: ${JSON.stringify(value)}`);
  return [`${megabytes(bytes)} in ${path}`, "", "To pin it in a bundle:", "  model:", ...keys];
}

export function modelsReport({ folder, models, suggested }: ListModelsResult): string[] {
  if (models.length === 0) return [`${folder} holds no models.`, `A small one to start with: ${suggested}`];
  const rows = models.map((model) => cachedCells(model, megabytes(model.bytes)));
  return [`${count(models.length, "model")} in ${folder}`, "", ...table(rows, 3)];
}

export function verifyModelsReport({ ok, models }: VerifyModelsResult): string[] {
  const damaged = models.filter(({ intact }) => !intact).length;
  const rows = models.map((model) => cachedCells(model, model.intact ? "intact" : "CHANGED"));
  const all = count(models.length, "model");
  const headline = ok ? `${all} read, and every hash matches.` : `${damaged} of ${all} changed, and will not run.`;
  return [headline, "", ...table(rows, 3)];
}

function cachedCells({ sha256, sources }: CachedModel, detail: string): string[] {
  return [abbreviate(sha256), detail, sources.join(", ")];
}

export function modelComparisonReport(result: CompareModelsResult): string[] {
  const { verdict, rows, cases, calls, unsafeLabels, notes } = result;
  const passed = rows.filter((row) => row.verdict === "pass").length;
  const tally = `${passed} of ${count(rows.length - 1, "model")} passed against ${rows[0]?.model}`;
  const unsafe = unsafeLabels.length > 0 ? `trials labelled ${unsafeLabels.join(" or ")}` : "no check has that label";
  const key = `No other scores as well with as little latency, memory, cost and unsafe (${unsafe}).`;
  return [
    `${verdict.toUpperCase()}  ${tally}: ${count(cases, "case")}, ${count(calls, "call")}`,
    "",
    ...table([HEADS, ...rows.map(cellsOf)], 3),
    "",
    ...wrap("  * ", key),
    ...rows.flatMap(reasonLines),
    ...(notes.length > 0 ? ["", ...notes.flatMap((note) => wrap("Note: ", note))] : []),
  ];
}

function cellsOf(row: ModelRow): string[] {
  const { score, interval, delta, memoryBytes } = row;
  const known = (value: number | null, show: (value: number) => string): string =>
    value === null ? "n/a" : show(value);
  const range = interval ? ` (${Math.round(interval.low * 100)}-${Math.round(interval.high * 100)})` : "";
  const spread = delta && delta.low !== delta.high ? ` (${signed(delta.low)} to ${signed(delta.high)})` : "";
  return [
    `${row.unbeaten ? "*" : " "} ${row.version}`,
    oneLine(row.model, 40),
    row.verdict ?? "baseline",
    percent(score) + range,
    delta ? signed(delta.mean) + spread : "",
    known(row.unsafe, String),
    known(row.tokensPerSecond, (rate) => rate.toFixed(rate < 100 ? 1 : 0)),
    latency(row.p50Ms),
    latency(row.p95Ms),
    memoryBytes === 0 ? "-" : known(memoryBytes, megabytes),
    cost(row.costUsd),
  ];
}

function reasonLines({ version, verdict, reasons }: ModelRow): string[] {
  if (!verdict || verdict === "pass") return [];
  return ["", `${version}: ${verdict}`, ...firstReasons(reasons, version)];
}
