import { canonicalJson, shortHash } from "../../registry/digest.ts";
import { type Fields, fieldOf, toText } from "../../registry/fields.ts";
import type { Source } from "../../registry/files/source.ts";
import { openLines } from "../row-file.ts";
import type { CaseOrigin } from "../suite/review.ts";

/** A case that gate proposes. */
export interface Proposal {
  fields: Fields;
  tags: readonly string[];
  origin: CaseOrigin;
}

/** The id comes from what the case asks, so that the same failure is not pinned twice. */
export function proposedRow(prefix: string, { fields, tags, origin }: Proposal): Fields {
  const { id: _id, tags: _tags, ...content } = fields;
  const id = `${prefix}-${shortHash(canonicalJson(content)).slice(0, 10)}`;
  return { id, ...content, tags: [...new Set(tags)], gateOrigin: origin, gateReview: "pending" };
}

/** Adds the rows whose id the file lacks, and gives their ids. What a review changed in the others stays. */
export async function addCases(source: Source, path: string, rows: readonly Fields[]): Promise<string[]> {
  const file = await openLines(source, path);
  const taken = new Set(file.lines.map(({ fields }) => toText(fieldOf(fields, "id")).trim()));
  const added = rows.filter(({ id }) => !taken.has(toText(id)) && taken.add(toText(id)));
  for (const row of added) file.lines.push(file.lineOf(row));
  if (added.length > 0) await file.save();
  return added.map(({ id }) => toText(id));
}
