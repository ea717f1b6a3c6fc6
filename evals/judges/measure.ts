import { badInput } from "../../registry/errors.ts";
import { isBlank, toText } from "../../registry/fields.ts";
import { listSome, quote, suggest } from "../../registry/wording.ts";
import { sameName } from "../checks/reading.ts";
import { type Confusion, type Estimate, kappa } from "../stats/agreement.ts";
import { wilson } from "../stats/proportion.ts";

const FLAGGED = ["fail", "failed", "bad", "flag", "flagged"];
const CLEAN = ["pass", "passed", "good", "ok", "clean"];

/** One labelled row, with what the check made of it. */
export interface Comparison {
  at: string;
  id: string | undefined;
  /** Whether the label says that it should be flagged, and whether it was. Undefined when the check gave no score. */
  due: boolean;
  flagged: boolean | undefined;
  why: string | undefined;
  output: string | undefined;
}

export interface Agreement extends Confusion {
  rows: number;
  unscored: number;
  precision: Estimate | null;
  recall: Estimate | null;
  kappa: Estimate | null;
  /** With each unscored row counted as a disagreement. A policy goes by this. */
  strictKappa: number | null;
  disagreements: (Omit<Comparison, "due" | "flagged"> & { kind: "missed" | "false alarm" | "unscored" })[];
}

/**
 * Reads a column of labels as flagged or not. "true" and "1" could mean either, so anything but the plainest words
 * needs `positive`, which lists the values that count as flagged.
 */
export function flagReader(positive: readonly string[] | undefined): (value: unknown) => boolean {
  const flagged = new Set((positive ?? FLAGGED).map(sameName));
  return (value) => {
    if (isBlank(value)) throw badInput("empty_value", "its label is empty.");
    const name = sameName(toText(value));
    if (positive || flagged.has(name) || CLEAN.includes(name)) return flagged.has(name);
    const advice = "Name each value that means flagged with --positive.";
    throw badInput("invalid_row", `the label ${quote(toText(value))} is neither pass nor fail. ${advice}`);
  };
}

/** A misspelt value would quietly move its rows to the other side. */
export function requireSeen(positive: readonly string[], values: readonly unknown[]): void {
  const seen = new Set(values.map((value) => sameName(toText(value))));
  const unseen = positive.find((value) => !seen.has(sameName(value)));
  if (unseen === undefined) return;
  throw badInput("invalid_input", `--positive: no row has the label ${quote(unseen)}. ${suggest(unseen, seen)}`);
}

export function requireBothKinds(dues: readonly boolean[], values: readonly unknown[]): void {
  if (new Set(dues).size === 2) return;
  const labels = listSome([...new Set(values.map(toText))]);
  throw badInput(
    "invalid_input",
    `Agreement needs rows that should be flagged and rows that should not. Labels: ${labels}.`,
  );
}

export function agreementOf(rows: readonly Comparison[]): Agreement {
  const counts = confusionOf(rows);
  const { truePositives, falsePositives, falseNegatives } = counts;
  const share = (others: number): Estimate | null => {
    const total = truePositives + others;
    return total === 0 ? null : { value: truePositives / total, ...wilson(truePositives, total) };
  };
  return {
    rows: rows.length,
    unscored: rows.filter(({ flagged }) => flagged === undefined).length,
    ...counts,
    precision: share(falsePositives),
    recall: share(falseNegatives),
    kappa: kappa(counts),
    strictKappa: kappa(confusionOf(rows.map((row) => ({ ...row, flagged: row.flagged ?? !row.due }))))?.value ?? null,
    disagreements: rows
      .filter(({ due, flagged }) => due !== flagged)
      .map(({ due, flagged, ...row }) => ({
        kind: flagged === undefined ? "unscored" : due ? "missed" : "false alarm",
        ...row,
      })),
  };
}

function confusionOf(rows: readonly Comparison[]): Confusion {
  const tally = (due: boolean, flagged: boolean): number =>
    rows.filter((row) => row.due === due && row.flagged === flagged).length;
  return {
    truePositives: tally(true, true),
    falsePositives: tally(false, true),
    falseNegatives: tally(true, false),
    trueNegatives: tally(false, false),
  };
}
