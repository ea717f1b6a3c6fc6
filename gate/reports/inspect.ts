import { stringify } from "yaml";
import type { ShownTrial } from "../../evals/stored-verdict.ts";
import { abbreviate } from "../../registry/wording.ts";
import type { Change, DiffResult } from "../operations/diff.ts";
import type { ShowResult } from "../operations/show.ts";
import { block, moment, oneLine, wrap } from "./layout.ts";
import { resultOf } from "./phrases.ts";
import { traceReport } from "./trace.ts";
import { verdictReport } from "./verdict.ts";

const MOST_PATCH_LINES = 200;

export function showReport(shown: ShowResult): string[] {
  if (shown.kind === "verdict") return verdictReport(shown);
  if (shown.kind === "run")
    return [`A run of ${shown.version} at ${moment(shown.startedAt)}: ${shown.state}`, ...traceReport(shown.trace)];
  if (shown.kind === "case") {
    const title = `Case ${shown.id}${shown.class ? ` (${shown.class})` : ""}, in verdict ${abbreviate(shown.verdict)}`;
    return [title, ...shown.trials.flatMap(trialReport)];
  }
  const isEmpty = (value: unknown): boolean => value instanceof Object && Object.keys(value).length === 0;
  const settings = Object.fromEntries(Object.entries(shown.bundle).filter(([, value]) => !isEmpty(value)));
  if (shown.bundle.output) settings.output = JSON.parse(shown.bundle.output);
  return [
    `${shown.version}  ${shown.digest}  ${shown.state}`,
    ...block(stringify(settings, { lineWidth: 0 })),
    ...(shown.lastVerdict
      ? ["", `Newest verdict, ${abbreviate(shown.lastVerdict.id)}:`, ...verdictReport(shown.lastVerdict)]
      : []),
  ];
}

function trialReport({ role, version, repeat, secondLook, score, labels, why, trace }: ShownTrial): string[] {
  return [
    "",
    `${role} ${version}, ${secondLook ? "second look" : "repeat"} ${repeat + 1}: ${resultOf({ score })}${labels ? ` [${labels.join(", ")}]` : ""}`,
    ...(why ? wrap("  why: ", why) : []),
    ...(trace ? traceReport(trace) : ["  (no trace is stored)"]),
  ];
}

export function diffReport({ from, to, changes }: DiffResult): string[] {
  if (changes.length === 0) return [`Both are ${to.version}: nothing differs.`];
  return [`${from.version} to ${to.version}`, ...changes.flatMap(changeReport)];
}

function changeReport({ path, before, after, patch }: Change): string[] {
  if (patch) {
    const rest = patch.length - MOST_PATCH_LINES;
    const lines = patch.slice(0, MOST_PATCH_LINES).map((line) => `  │ ${line}`);
    return ["", path, ...lines, ...(rest > 0 ? [`  … ${rest} more lines, which --json has`] : [])];
  }
  const side = (sign: string, value: unknown): string[] =>
    value === null ? [] : [`  │ ${sign}${oneLine(JSON.stringify(value), 2000)}`];
  return ["", path, ...side("-", before), ...side("+", after)];
}
