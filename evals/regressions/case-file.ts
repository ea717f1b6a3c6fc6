import { canonicalJson, shortHash } from "../../registry/digest.ts";
import { type Fields, toText } from "../../registry/fields.ts";
import type { Source } from "../../registry/files/source.ts";
import { rowsIfAny, writeRows } from "../row-file.ts";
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
  const existing = (await rowsIfAny(source, path)).map(({ fields }) => fields);
  const taken = new Set(existing.map(({ id }) => toText(id)));
  const added = rows.filter(({ id }) => !taken.has(toText(id)) && taken.add(toText(id)));
  if (added.length > 0) await writeRows(source, path, [...existing, ...added]);
  return added.map(({ id }) => toText(id));
}
