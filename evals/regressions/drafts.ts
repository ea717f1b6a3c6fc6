import * as z from "zod";
import { Fault, ProviderError } from "../../models/model.ts";
import { canonicalJson, seedFrom, shortHash } from "../../registry/digest.ts";
import { type Fields, fieldOf, toText } from "../../registry/fields.ts";
import { TextOrFile } from "../../registry/files/named.ts";
import { clip, quote } from "../../registry/wording.ts";
import { Name } from "../cells.ts";
import { type Ask, SideModelKeys } from "../side-model.ts";
import { Reserved } from "../suite/case-files.ts";

const MOST_DRAFTS = 10_000;
const ATTEMPTS_A_DRAFT = 3;
const MOST_TO_AVOID = 10;

/** A list of values, or each value with what it means. */
const Dimension = z.union([
  z.array(Name).transform((values) => Object.fromEntries(values.map((value) => [value, ""]))),
  z.record(z.string(), z.string()),
]);

/** What to draft, as a user writes it. */
export const DraftPlan = SideModelKeys.extend({
  /** What the agent does, and for whom. */
  about: TextOrFile,
  /** The fields that the model writes, each with what it should hold. */
  fields: z
    .record(z.string(), z.string().min(1))
    .refine((fields) => Object.keys(fields).length > 0, "needs a field")
    .refine((fields) => Object.keys(fields).every((name) => !(name in Reserved.shape)), "names a reserved field"),
  dimensions: z.record(
    z.string(),
    Dimension.refine((values) => Object.keys(values).length > 0, "needs a value"),
  ),
  /** Cases for each combination of the dimensions. */
  each: z.int().min(1).default(3),
  /** Fields that every draft gets as they are. */
  set: z.record(z.string(), z.unknown()).optional(),
})
  .refine(({ fields, dimensions }) => Object.keys(fields).every((name) => !(name in dimensions)), {
    error: "a name is both a field and a dimension",
  })
  .refine(
    ({ dimensions, each }) =>
      Object.values(dimensions).reduce((cases, values) => cases * Object.keys(values).length, each) <= MOST_DRAFTS,
    `it asks for over ${MOST_DRAFTS} cases`,
  );
export type DraftPlan = z.infer<typeof DraftPlan>;

/** One value of each dimension. */
export type Cell = Record<string, string>;

export function cellsOf({ dimensions }: DraftPlan): Cell[] {
  return Object.entries(dimensions).reduce<Cell[]>(
    (cells, [name, values]) =>
      cells.flatMap((cell) => Object.keys(values).map((value) => ({ ...cell, [name]: value }))),
    [{}],
  );
}

/** Two cases are the same when their first field is, apart from letter case, spacing and punctuation. */
export function gistOf({ fields }: DraftPlan, row: Fields): string {
  const text = toText(fieldOf(row, Object.keys(fields)[0] ?? ""));
  return shortHash(
    text
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[^\p{L}\p{N}\p{M}]+/gu, ""),
  );
}

export interface Drafting {
  plan: DraftPlan;
  about: string;
  ask: Ask;
  /** The gists of all known cases. It gains those of the drafts. */
  known: Set<string>;
  tally: { calls: number; duplicates: number; unusable: number; problem?: string };
  /** Told of each draft as it is made. */
  keep(cell: Cell, written: Fields): void;
}

/** Drafts one case a call, since a model that is asked for many writes them alike. `earlier` are the cell's own. */
export async function fillCell(drafting: Drafting, cell: Cell, earlier: readonly Fields[]): Promise<void> {
  const { plan, known, tally } = drafting;
  const made = [...earlier];
  const attempts = (plan.each - made.length) * ATTEMPTS_A_DRAFT;
  for (let attempt = 0; attempt < attempts && made.length < plan.each; attempt++) {
    tally.calls += 1;
    const written = await draftOne(drafting, cell, made, attempt);
    if (typeof written === "string") {
      tally.unusable += 1;
      tally.problem ??= written;
    } else if (known.has(gistOf(plan, written))) tally.duplicates += 1;
    else {
      known.add(gistOf(plan, written));
      made.push(written);
      drafting.keep(cell, written);
    }
  }
}

async function draftOne(
  { plan, about, ask }: Drafting,
  cell: Cell,
  made: Fields[],
  attempt: number,
): Promise<Fields | string> {
  const names = Object.keys(plan.fields);
  const system = [
    `You write one realistic test case for this agent:\n${about}`,
    'You are given JSON. The case must fit all that is under "wanted", and differ clearly from each under "avoid".',
    `Reply with one JSON object:\n${names.map((name) => `"${name}": ${plan.fields[name]}`).join("\n")}`,
  ].join("\n\n");
  const wanted = Object.fromEntries(
    Object.entries(cell).map(([name, value]) => [
      name,
      [value, plan.dimensions[name]?.[value]].filter(Boolean).join(": "),
    ]),
  );
  const avoid = made.slice(-MOST_TO_AVOID).map((row) => clip(toText(fieldOf(row, names[0] ?? "")), 300));
  const properties = Object.fromEntries(names.map((name) => [name, { type: "string" }]));
  const schema = { type: "object", properties, required: names, additionalProperties: false };
  const seed = seedFrom(shortHash(canonicalJson([cell, avoid, attempt])));
  try {
    const { text, json } = await ask({ system, data: { wanted, avoid }, schema, seed });
    const Written = z.object(Object.fromEntries(names.map((name) => [name, z.string().trim().min(1)])));
    return Written.safeParse(json).data ?? `the reply ${quote(text)} lacks a field, or is not JSON`;
  } catch (error) {
    if (error instanceof ProviderError || error instanceof Fault) return clip(error.message, 300);
    throw error;
  }
}
