import type { Estimate } from "../../evals/stats/agreement.ts";
import { percent } from "../../evals/verdict/figures.ts";
import { toText } from "../../registry/fields.ts";
import { count, listSome } from "../../registry/wording.ts";
import type { CalibrateResult } from "../operations/calibrate.ts";
import type { GenerateResult } from "../operations/generate.ts";
import type { PinResult } from "../operations/pin.ts";
import type { CaseFile } from "../operations/proposals.ts";
import type { ReviewResult } from "../operations/review.ts";
import { oneLine, table, WIDTH, wrap } from "./layout.ts";

const MOST_DISAGREEMENTS = 6;
const MOST_CASES = 30;

export function calibrationReport(result: CalibrateResult): string[] {
  const { check, rows, unscored, skipped, disagreements, shortfall, strictKappa } = result;
  const estimate = (found: Estimate | null, format: (value: number) => string): string =>
    found ? `${format(found.value)} (95% interval ${format(found.low)} to ${format(found.high)})` : "n/a";
  const shown = disagreements.slice(0, MOST_DISAGREEMENTS);
  const strict = `${unscored}; counted as disagreements, they leave a kappa of ${strictKappa?.toFixed(2) ?? "n/a"}`;
  return [
    `${oneLine(check, 50)} against ${count(rows, "labelled row")}, ${count(result.calls, "call")}`,
    "",
    ...table([
      ["", "flagged", "not flagged"],
      ["Should be flagged", String(result.truePositives), String(result.falseNegatives)],
      ["Should not be", String(result.falsePositives), String(result.trueNegatives)],
    ]),
    "",
    ...table(
      [
        ["Precision", estimate(result.precision, percent)],
        ["Recall", estimate(result.recall, percent)],
        ["Kappa", estimate(result.kappa, (value) => value.toFixed(2))],
        ...(unscored > 0 ? [["Unscored", strict]] : []),
        ...(skipped > 0 ? [["Left out", `${skipped}, by the check's when`]] : []),
      ],
      2,
    ),
    ...(shown.length > 0 ? ["", `Disagreements (${shown.length} of ${disagreements.length}; --json lists all)`] : []),
    ...shown.flatMap(({ kind, at, id, output, why }) => [
      `  · ${kind}: ${id ? `${oneLine(id, 40)}, ` : ""}${at}`,
      ...(output ? [`    output  ${oneLine(output, WIDTH - 12)}`] : []),
      ...(why && output ? wrap("    why     ", why).slice(0, 2) : []),
    ]),
    ...(shortfall ? ["", ...wrap("Short of policy.calibration: ", `this judge ${shortfall}.`)] : []),
  ];
}

function howTheyCount({ file, inSuite }: CaseFile): string[] {
  const listed = inSuite ? "" : ` and suite.cases lists ${file}, which it does not yet`;
  return wrap("", `A case joins the suite once it is confirmed${listed}.`);
}

export function pinReport(result: PinResult): string[] {
  const { file, added, already, stale } = result;
  const changed = stale.length > 0 ? wrap("Changed or removed since, and not pinned: ", listSome(stale)) : [];
  if (added.length + already === 0) return ["There is no failure to pin.", ...changed];
  const rest = already > 0 ? `; ${already} more ${already === 1 ? "was" : "were"} there already` : "";
  return [`Pinned ${count(added.length, "case")} in ${file}${rest}.`, ...changed, ...howTheyCount(result)];
}

export function generateReport(result: GenerateResult): string[] {
  const { file, added, wanted, short, duplicates, unusable, calls } = result;
  const dropped = `Dropped ${count(duplicates, "duplicate")} and ${count(unusable, "unusable reply", "unusable replies")}.`;
  return [
    `Drafted ${count(added.length, "case")} in ${file} with ${count(calls, "call")}, marked as model-written.`,
    ...(duplicates + unusable > 0 ? [dropped] : []),
    ...(short > 0 ? [`${short} of the ${wanted} that the plan asks for are still lacking.`] : []),
    ...howTheyCount(result),
  ];
}

export function reviewReport(result: ReviewResult): string[] {
  const { file, cases, changed } = result;
  const isChanged = new Set(changed);
  const shown = cases
    .filter(({ id }) => changed.length === 0 || isChanged.has(id))
    .toSorted((a, b) => Number(a.review !== "pending") - Number(b.review !== "pending"));
  const pending = cases.filter(({ review }) => review === "pending").length;
  return [
    `${file}: ${count(cases.length, "case")}, ${pending} pending${changed.length > 0 ? `, ${changed.length} changed` : ""}`,
    ...shown
      .slice(0, MOST_CASES)
      .flatMap(({ id, review, origin, fields: { id: _id, tags: _tags, ...fields } }) => [
        `  · ${oneLine(id, 40)}: ${review}${origin ? ` (${origin.kind})` : ""}`,
        ...(changed.length > 0 ? [] : wrap("    case    ", oneLine(toText(fields), 400))),
        ...(origin?.why && changed.length === 0 ? wrap("    failed  ", origin.why).slice(0, 3) : []),
      ]),
    ...(shown.length > MOST_CASES ? [`  … ${shown.length - MOST_CASES} more, which --json lists`] : []),
    ...howTheyCount(result),
  ];
}
