import { caseRows } from "../../evals/suite/case-files.ts";
import { manifestOf } from "../../evals/suite/manifest.ts";
import { type Marked, reviewOf } from "../../evals/suite/review.ts";
import type { Case, Suite } from "../../evals/suite/suite.ts";
import { groupBy } from "../../registry/groups.ts";
import type { Workspace } from "../workspace.ts";
import type { SuiteFacts } from "./pages.ts";
import type { Redactor } from "./redactor.ts";

/** The suite's rows that `gate pin` wrote, each with its case once a review has confirmed it. */
export async function pinnedRows(
  { project, files }: Workspace,
  suite: Suite,
): Promise<(Marked & { item?: Case | undefined })[]> {
  const byPlace = new Map(suite.cases.map((item) => [item.at, item]));
  const pinned = [];
  const { cases, columns } = project.suite;
  for await (const { fields, at } of caseRows({ source: files, folder: project.folder }, [cases].flat(), columns)) {
    const marked = reviewOf(fields, at);
    if (marked?.origin && marked.origin.kind !== "model") pinned.push({ ...marked, item: byPlace.get(at) });
  }
  return pinned;
}

export function suiteFacts(suite: Suite, pinned: number, redactor: Redactor): SuiteFacts {
  const { digest, cases, duplicates, unconfirmed, modelWritten, controls } = suite;
  const tally = (names: readonly string[]): [string, number][] =>
    [...groupBy(names, (name) => [name])]
      .sort(([, a], [, b]) => b.length - a.length)
      .map(([name, { length }]) => [redactor.name(name, "suite"), length]);
  const counts = {
    Class: tally(cases.flatMap((item) => item.class ?? [])),
    Tag: tally(cases.flatMap(({ tags }) => tags)),
    Label: tally(cases.flatMap(({ labels }) => labels)),
    Metric: tally(cases.flatMap(({ metrics }) => metrics)),
    "Check type": tally(manifestOf(suite).checks.map(({ type }) => type)),
  };
  return {
    digest,
    cases: cases.length,
    counts,
    duplicates,
    unconfirmed,
    modelWritten,
    pinned,
    controls: controls.length,
  };
}
