import { dirname, resolve } from "node:path";
import * as z from "zod";
import { Messages } from "../../agent/input.ts";
import { badInput, locate } from "../../registry/errors.ts";
import { fieldOf, renamer } from "../../registry/fields.ts";
import type { Origin } from "../../registry/files/named.ts";
import { type Row, readRows } from "../../registry/files/rows.ts";
import { filesFor } from "../../registry/files/source.ts";
import { quote, suggest } from "../../registry/wording.ts";
import { classWatcher, Name, Names, optionalCell, structuredCell } from "../cells.ts";
import { MARK_NAMES } from "./review.ts";
import { Approvals } from "./script.ts";

/** The fields of a case that mean something to gate. The rest are variables. */
export const Reserved = z.object({
  id: optionalCell(Name),
  class: optionalCell(Name),
  tags: Names,
  checks: structuredCell(z.array(z.unknown())),
  mocks: structuredCell(z.record(z.string(), z.unknown())),
  approvals: structuredCell(Approvals),
  messages: structuredCell(Messages),
});
export type Reserved = z.infer<typeof Reserved>;

export interface CaseRow extends Row {
  /** The folder of its file, from which its own checks name theirs. */
  folder: string;
}

/** `key` is the setting that the patterns come from. Each must match something. */
export async function filesMatching(
  { source, folder }: Origin,
  patterns: readonly string[],
  key: string,
): Promise<string[]> {
  const paths = new Set<string>();
  for (const pattern of patterns) {
    const found = await filesFor(source, pattern, folder);
    if (found.length === 0) {
      const advice = pattern.includes("\\") ? " Write / between folders, on Windows too." : "";
      throw badInput("no_cases", `${key}: ${quote(pattern, 200)} matches no file.${advice}`);
    }
    for (const path of found) paths.add(resolve(path));
  }
  return [...paths];
}

/** The rows of every file that `patterns` name, with their columns renamed. Nothing that is named may be empty. */
export async function* caseRows(
  { source, folder }: Origin,
  patterns: readonly string[],
  columns: Record<string, string>,
): AsyncGenerator<CaseRow> {
  const paths = await filesMatching({ source, folder }, patterns, "suite.cases");
  const reserved = [...Object.keys(Reserved.shape), ...MARK_NAMES].map((name) => [name, name]);
  const rename = renamer({ ...Object.fromEntries(reserved), ...columns });
  const unseen = new Set(Object.values(columns));
  const requireOneSpelling = classWatcher();
  let headers: string[] | undefined;
  for (const path of paths) {
    const home = dirname(path);
    let isEmpty = true;
    for await (const row of readRows(source, path)) {
      isEmpty = false;
      headers ??= Object.keys(row.fields);
      try {
        for (const header of unseen) if (fieldOf(row.fields, header) !== undefined) unseen.delete(header);
        row.fields = rename(row.fields);
      } catch (error) {
        throw locate(error, row.at);
      }
      requireOneSpelling(row.fields.class, row.at);
      yield { ...row, folder: home };
    }
    if (isEmpty) throw badInput("no_cases", `${source.name(path)} has no cases.`);
  }
  for (const header of unseen) {
    const advice = suggest(header, headers ?? []);
    throw badInput("missing_field", `suite.columns: no case has the column ${quote(header)}. ${advice}`);
  }
}
