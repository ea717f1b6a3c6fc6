import * as z from "zod";
import { badInput } from "../../registry/errors.ts";
import type { Fields } from "../../registry/fields.ts";
import type { Source } from "../../registry/files/source.ts";
import { parse } from "../../registry/parse.ts";
import { Name, optionalCell } from "../cells.ts";
import { filledRows, type Line, openLines, rowsIfAny } from "../row-file.ts";
import { JudgeDecision, Ruling } from "./decision.ts";

const DecisionRow = JudgeDecision.extend({ key: z.string().regex(/^[0-9a-f]{32}$/, "is not a key that gate wrote") });

/** A judge's decisions by their key. A file that is not there yet has none. */
export async function readDecisions(source: Source, path: string): Promise<Map<string, JudgeDecision>> {
  const decisions = new Map<string, JudgeDecision>();
  for (const { fields, at } of await rowsIfAny(source, path)) {
    const { key, ...decision } = parse(DecisionRow, fields, at);
    if ((decisions.get(key) ?? decision).verdict !== decision.verdict) {
      throw badInput("invalid_row", `${at}: an earlier row has the same key and the other verdict. Keep one.`);
    }
    decisions.set(key, decision);
  }
  return decisions;
}

/** Adds rows, in the order of their keys, so that two branches seldom conflict. Gives the number that were new. */
export async function addDecisions(source: Source, path: string, rows: ReadonlyMap<string, Fields>): Promise<number> {
  const file = await openLines(source, path);
  const keyOf = ({ fields }: Line): string => String(fields.key);
  const known = new Set(file.lines.map(keyOf));
  const added = [...rows].filter(([key]) => !known.has(key));
  for (const [key, row] of added) file.lines.push(file.lineOf({ key, ...row }));
  file.lines.sort((a, b) => Number(keyOf(a) > keyOf(b)) - Number(keyOf(a) < keyOf(b)));
  if (added.length > 0) await file.save();
  return added.length;
}

/** Somebody's ruling on one exact output, which stands in place of the judge's. */
const Adjudication = z.strictObject({
  output: z.string().normalize(),
  /** Without it, the ruling holds for this output on any case. */
  case: optionalCell(Name),
  verdict: Ruling,
  by: z.string().trim().min(1),
  reason: z.string().trim().min(1),
});
export type Adjudication = z.infer<typeof Adjudication>;

export async function readAdjudications(source: Source, path: string): Promise<Adjudication[]> {
  const [rulings, verdicts]: [Adjudication[], Map<string, string>] = [[], new Map()];
  for (const { fields, at } of await filledRows(source, path)) {
    const ruling = parse(Adjudication, fields, at);
    const key = JSON.stringify([ruling.output, ruling.case]);
    if ((verdicts.get(key) ?? ruling.verdict) !== ruling.verdict) {
      throw badInput("invalid_row", `${at}: an earlier row rules the other way on the same output. Keep one.`);
    }
    verdicts.set(key, ruling.verdict);
    rulings.push(ruling);
  }
  return rulings;
}
