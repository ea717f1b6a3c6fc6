import { openLines, setField } from "../../evals/row-file.ts";
import { type CaseOrigin, MARK_NAMES, ReviewState, reviewOf } from "../../evals/suite/review.ts";
import { badInput } from "../../registry/errors.ts";
import { type Fields, renamer, toText } from "../../registry/fields.ts";
import { parse } from "../../registry/parse.ts";
import { quote, suggest } from "../../registry/wording.ts";
import type { Workspace } from "../workspace.ts";
import { type CaseFile, describeFile, reviewCommand, targetPath } from "./proposals.ts";

export interface ReviewOptions {
  /** The state to give. Without it, the cases are only listed. */
  as?: ReviewState | undefined;
  ids?: string[] | undefined;
  /** Every case that is still pending. */
  all?: boolean | undefined;
  note?: string | undefined;
}

export interface ReviewResult extends CaseFile {
  changed: string[];
  cases: { id: string; review: ReviewState; origin: CaseOrigin | null; fields: Fields }[];
  next: string;
}

/** Lists the pinned or drafted cases in a file, and sets their review state. */
export async function review(workspace: Workspace, file: string, options: ReviewOptions = {}): Promise<ReviewResult> {
  const { ids = [], all = false, note } = options;
  const state = parse(ReviewState.optional(), options.as, "--as");
  if ((state !== undefined) !== (ids.length > 0 || all)) {
    throw badInput("usage", "To change a state, give --as, with the ids of the cases or --all.");
  }
  const path = targetPath(workspace, file, file);
  if (!(await workspace.files.has(path))) {
    throw badInput("file_not_found", `${workspace.files.name(path)} does not exist.`);
  }
  const saved = await openLines(workspace.files, path);
  const rename = renamer(Object.fromEntries(["id", ...MARK_NAMES].map((name) => [name, name])));
  const marked = saved.lines.flatMap((line) => {
    const row = rename(line.fields);
    const marks = reviewOf(row, line.at);
    return marks ? [{ ...marks, line, id: toText(row.id).trim() }] : [];
  });
  const known = marked.map(({ id }) => id);
  const unknown = ids.find((id) => !known.includes(id));
  if (unknown !== undefined) {
    throw badInput(
      "unknown_case",
      `${file} has no pinned or drafted case ${quote(unknown)}. ${suggest(unknown, known)}`,
    );
  }
  const chosen = marked.filter((item) => ids.includes(item.id) || (all && item.review === "pending"));
  for (const item of chosen) {
    item.review = state ?? item.review;
    setField(item.line, "gateReview", item.review);
    if (note !== undefined) setField(item.line, "gateNote", note);
  }
  if (chosen.length > 0) await saved.save();
  const described = await describeFile(workspace, path);
  const isOpen = marked.some((item) => item.review === "pending");
  return {
    ...described,
    changed: chosen.map(({ id }) => id),
    cases: marked.map(({ id, review: own, origin, fields }) => ({ id, review: own, origin: origin ?? null, fields })),
    next: isOpen ? `${reviewCommand(described)} <id> --as confirmed` : "gate evaluate <bundle>",
  };
}
