import { groupBy } from "../../registry/groups.ts";
import { count } from "../../registry/wording.ts";
import type { Remark } from "../import/job.ts";
import type { ImportResult } from "../operations/import.ts";
import { wrap } from "./layout.ts";

const MOST_PLACES = 5;

export function importReport({ bundles, cases, left, notes }: ImportResult): string[] {
  const held = "Each lost assertion or test is a notImported check, which never scores. Replace those.";
  return [
    `Wrote gate.yaml, ${count(cases, "case")} and ${count(bundles.length, "bundle")}:`,
    ...bundles.map((name) => `  ${name}`),
    ...(left.length > 0 ? ["", `Not imported (${left.length}):`, ...byMessage(left), "", held] : []),
    ...(notes.length > 0 ? ["", "Worth knowing:", ...byMessage(notes)] : []),
  ];
}

function byMessage(remarks: Remark[]): string[] {
  return [...groupBy(remarks, ({ message }) => [message])].flatMap(([message, all]) => [
    ...all.slice(0, MOST_PLACES).map(({ at }) => `  ${at}`),
    ...(all.length > MOST_PLACES ? [`  and ${count(all.length - MOST_PLACES, "more place")}, which --json lists`] : []),
    ...wrap("    → ", message),
  ]);
}
