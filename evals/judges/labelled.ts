import { resolve } from "node:path";
import * as z from "zod";
import { canonicalJson, shortHash } from "../../registry/digest.ts";
import { badInput, locate } from "../../registry/errors.ts";
import { type Fields, fieldOf, toText } from "../../registry/fields.ts";
import type { Row } from "../../registry/files/rows.ts";
import { workingTree } from "../../registry/files/source.ts";
import { parse } from "../../registry/parse.ts";
import { quote, suggest } from "../../registry/wording.ts";
import { filledRows } from "../row-file.ts";
import { type Comparison, flagReader, requireBothKinds, requireSeen } from "./measure.ts";

export interface LabelOptions {
  /** The column of labels. The default is `label`. */
  label?: string | undefined;
  /** The labels that mean "should be flagged". Without it, they must be `pass` or `fail`. */
  positive?: string[] | undefined;
  /** Uses this many rows, chosen by a hash of their content. */
  sample?: number | undefined;
}

export interface Labelled {
  row: Row;
  due: boolean;
}

export function cell<T>({ fields, at }: Row, column: string, read: (value: unknown) => T): T {
  try {
    const value = fieldOf(fields, column);
    if (value !== undefined) return read(value);
    throw badInput("missing_field", `there is no column ${quote(column)}. ${suggest(column, Object.keys(fields))}`);
  } catch (error) {
    throw locate(error, at);
  }
}

export function placeOf({ fields, at }: Row): Pick<Comparison, "at" | "id"> {
  return { at, id: toText(fieldOf(fields, "id")) || undefined };
}

/** `alike` are other columns that use the same words as the labels. */
export async function labelledRows(
  cwd: string,
  file: string,
  options: LabelOptions,
  alike: string[],
): Promise<Labelled[]> {
  const { label = "label", positive, sample } = options;
  parse(z.int().min(2).optional(), sample, "sample");
  const all = await filledRows(workingTree(cwd), resolve(cwd, file));
  if (all.length === 0) throw badInput("no_cases", `${file} has no rows.`);
  const valuesIn = (rows: Row[], column: string): unknown[] => rows.map((row) => cell(row, column, (value) => value));
  requireSeen(
    positive ?? [],
    [label, ...alike].flatMap((column) => valuesIn(all, column)),
  );
  // A row that is there twice, even under two ids, is one piece of evidence. Rows of bare decisions cannot be told
  // apart, so all count.
  const contentOf = ({ fields }: Row): Fields =>
    Object.fromEntries(Object.entries(fields).filter(([name]) => alike.length > 0 || name.toLowerCase() !== "id"));
  const keyed = all.map((row) => [shortHash(canonicalJson(contentOf(row))), row] as const);
  const distinct = alike.length > 0 ? keyed : [...new Map(keyed)];
  const chosen = sample === undefined ? distinct : distinct.toSorted(([a], [b]) => (a < b ? -1 : 1)).slice(0, sample);
  const rows = chosen.map(([, row]) => ({ row, due: cell(row, label, flagReader(positive)) }));
  requireBothKinds(
    rows.map(({ due }) => due),
    valuesIn(all, label),
  );
  return rows;
}
