import type { VNode } from "preact";
import { useLocation } from "preact-iso/router";
import type { Breakdown, CaseFilter, CaseRow } from "../../../evals/case-index.ts";
import { percent } from "../../../evals/verdict/figures.ts";
import { abbreviate, clip, grouped, quote, visible } from "../../../registry/wording.ts";
import type { CasePage } from "../../operations/cases.ts";
import type { ShownVerdict } from "../../operations/show.ts";
import { useData } from "../data.ts";
import type { Agent } from "../fleet.ts";
import { at, caseLink, verdictLink } from "../links.ts";
import { Badge } from "../parts/badge.tsx";
import { Card } from "../parts/page.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";

const PAGE_SIZE = 20;
const FILTERS: Record<CaseFilter, { name: string; none: string }> = {
  lost: { name: "Lost", none: "No case scored lower on the candidate" },
  gained: { name: "Gained", none: "No case scored higher on the candidate" },
  flaky: { name: "Flaky", none: "No case both passed and failed on one bundle" },
  missing: { name: "Missing", none: "No case has a trial without a score" },
  failed: { name: "Failed", none: "No case failed on the candidate" },
  all: { name: "All", none: "There is no case" },
};

interface CasesProps {
  agent: Agent;
  verdict: ShownVerdict;
  /** It comes later than the first page does, since it takes every case. */
  counts: Breakdown["counts"] | undefined;
}

function isFilter(name: string | undefined): name is CaseFilter {
  return name !== undefined && Object.hasOwn(FILTERS, name);
}

function firstFilter({ lost, missing, broken }: ShownVerdict): CaseFilter {
  return lost > 0 ? "lost" : missing > 0 ? "missing" : broken.length > 0 ? "failed" : "all";
}

export function Cases({ agent, verdict, counts }: CasesProps): VNode {
  const { query, route } = useLocation();
  const filter = isFilter(query.filter) ? query.filter : firstFilter(verdict);
  const [search, page] = [query.search ?? "", Math.max(1, Number.parseInt(query.page ?? "", 10) || 1)];
  const offset = (page - 1) * PAGE_SIZE;
  const found = useData<CasePage>(
    at(agent, ["verdicts", abbreviate(verdict.id), "cases"], { filter, search, offset, limit: PAGE_SIZE }),
  );
  const link = (change: object): string => verdictLink(agent, verdict.id, { filter, search, ...change });
  const offered = Object.keys(FILTERS)
    .filter(isFilter)
    .filter((name) => verdict.baseline || (name !== "lost" && name !== "gained"));
  const searchBox = (
    <input
      type="search"
      aria-label="Find a case by id or class"
      placeholder="Find by id or class"
      maxLength={200}
      value={search}
      onInput={(event) => route(link({ search: event.currentTarget.value }), true)}
    />
  );
  return (
    <Card title="Cases" aside={searchBox}>
      <nav class="filters" aria-label="Filter the cases">
        {offered.map((name) => (
          <a key={name} href={link({ filter: name })} aria-current={name === filter}>
            {FILTERS[name].name} <span>{counts ? grouped(counts[name]) : "…"}</span>
          </a>
        ))}
      </nav>
      <Loaded from={found}>
        {({ cases }) =>
          cases.length > 0 ? (
            <CaseTable agent={agent} verdict={verdict} rows={cases} />
          ) : (
            <Empty
              title={
                page > 1
                  ? "This is past the last page."
                  : search
                    ? `No case here matches ${quote(search)}.`
                    : `${FILTERS[filter].none}.`
              }
            />
          )
        }
      </Loaded>
      <Pager page={page} hasMore={found.data?.hasMore} go={(to) => route(link({ page: to }))} />
    </Card>
  );
}

/** `hasMore` is undefined while a page loads. The buttons stay meanwhile, so that the keyboard keeps its place. */
function Pager({
  page,
  hasMore,
  go,
}: {
  page: number;
  hasMore: boolean | undefined;
  go(page: number): void;
}): VNode | null {
  if (page === 1 && !hasMore) return null;
  return (
    <nav class="buttons end" aria-label="Pages of cases">
      <span class="muted">Page {page}</span>
      <button type="button" disabled={page === 1} onClick={() => go(page - 1)}>
        Previous
      </button>
      <button type="button" disabled={hasMore === false} onClick={() => go(page + 1)}>
        Next
      </button>
    </nav>
  );
}

function CaseTable({ agent, verdict, rows }: Omit<CasesProps, "counts"> & { rows: CaseRow[] }): VNode {
  const marks = ({ kinds }: CaseRow): VNode[] =>
    kinds
      .filter((kind) => kind !== "all" && !(kind === "failed" && kinds.includes("lost")))
      .map((kind) => <Badge key={kind}>{kind}</Badge>);
  return (
    <Table
      label="List of cases"
      rows={rows}
      columns={[
        { name: "Case", cell: ({ id }) => <a href={caseLink(agent, verdict.id, id)}>{visible(clip(id, 60))}</a> },
        verdict.classes.length > 0 && { name: "Class", cell: (row) => visible(row.class ?? "") },
        verdict.baseline !== null && { name: "Baseline", look: "number", cell: ({ baseline }) => percent(baseline) },
        { name: "Candidate", look: "number", cell: ({ candidate }) => percent(candidate) },
        { name: "Result", cell: marks },
        { name: "Why", look: "wide", cell: ({ why = "" }) => <span class="why">{visible(clip(why, 200))}</span> },
      ]}
    />
  );
}
