import * as z from "zod";
import { type Breakdown, CASE_FILTERS, CaseIndex, type CaseRow } from "../../evals/case-index.ts";
import { readDetailsJson } from "../../evals/details.ts";
import { VerdictRecord } from "../../evals/record.ts";
import { badInput } from "../../registry/errors.ts";
import { readJsonObject } from "../../registry/store/objects.ts";
import { matchDigests } from "../refs.ts";
import { readRelease, type Workspace } from "../workspace.ts";

const MOST_KEPT = 3;

export const CaseQuery = z.object({
  filter: z.enum(CASE_FILTERS).default("all"),
  /** Part of a case's id or class, in any letter case. */
  search: z.string().max(200).default(""),
  offset: z.coerce.number().int().nonnegative().default(0),
  limit: z.coerce.number().int().min(1).max(500).default(50),
});
export type CaseQuery = z.infer<typeof CaseQuery>;

export interface CasePage {
  cases: CaseRow[];
  hasMore: boolean;
}

/** The cases of stored verdicts. A verdict never changes, so the last few that were opened are kept. */
export class VerdictCases {
  readonly #indexes = new Map<string, Promise<CaseIndex>>();

  async page(workspace: Workspace, ref: string, { filter, search, offset, limit }: CaseQuery): Promise<CasePage> {
    const wanted = search.trim().toLowerCase();
    const matches = (row: CaseRow): boolean =>
      row.kinds.includes(filter) && [row.id, row.class].some((text) => text?.toLowerCase().includes(wanted));
    const rows = await (await this.#open(workspace, ref)).find(matches, offset + limit + 1);
    return { cases: rows.slice(offset, offset + limit), hasMore: rows.length > offset + limit };
  }

  async breakdown(workspace: Workspace, ref: string): Promise<Breakdown> {
    return (await this.#open(workspace, ref)).breakdown();
  }

  async #open(workspace: Workspace, ref: string): Promise<CaseIndex> {
    // Agents can share a store, so a verdict is found only through the ledger of the one that the caller may see.
    const known = (await readRelease(workspace)).verdicts.map(({ verdict }) => verdict);
    const [digest] = matchDigests(ref, known);
    if (!digest) throw badInput("unknown_ref", `${workspace.agent} has no verdict ${ref}.`);
    const index = this.#indexes.get(digest) ?? readIndex(workspace, digest);
    this.#indexes.delete(digest);
    this.#indexes.set(digest, index);
    for (const old of [...this.#indexes.keys()].slice(0, -MOST_KEPT)) this.#indexes.delete(old);
    return index.catch((error: unknown) => {
      this.#indexes.delete(digest);
      throw error;
    });
  }
}

async function readIndex({ store }: Workspace, digest: string): Promise<CaseIndex> {
  const record = await readJsonObject(store, digest, VerdictRecord);
  return new CaseIndex(record, await readDetailsJson(store, record.details));
}
