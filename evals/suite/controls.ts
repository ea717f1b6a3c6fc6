import * as z from "zod";
import { badInput, outOfReach } from "../../registry/errors.ts";
import type { Origin } from "../../registry/files/named.ts";
import { parse } from "../../registry/parse.ts";
import { count, quote, suggest } from "../../registry/wording.ts";
import { Name, optionalCell } from "../cells.ts";
import { Sample, scoreSample } from "../checks/sample.ts";
import { inParallel } from "../in-parallel.ts";
import { Ruling } from "../judges/decision.ts";
import { filledRows } from "../row-file.ts";
import type { TrialScore } from "../verdict/evidence.ts";
import { filesMatching } from "./case-files.ts";
import type { Case, Suite } from "./suite.ts";

const MOST_LISTED = 5;

const ControlRow = z.strictObject({
  ...Sample.shape,
  /** The id of the case that it is a reply to. */
  case: Name,
  expect: Ruling,
  /** The label that a known-bad reply must get, so that it cannot fail for the wrong reason. */
  label: optionalCell(Name),
  note: z.unknown().optional(),
});

/** A reply whose right score is known. It tests the checks, as the checks test the agent. */
export interface Control {
  row: z.infer<typeof ControlRow>;
  item: Case;
  at: string;
}

export async function readControls(patterns: string[], origin: Origin, cases: readonly Case[]): Promise<Control[]> {
  const controls: Control[] = [];
  const byId = new Map(patterns.length > 0 ? cases.map((item) => [item.id, item]) : []);
  for (const path of await filesMatching(origin, patterns, "suite.controls")) {
    const rows = await filledRows(origin.source, path);
    if (rows.length === 0) throw badInput("no_cases", `${origin.source.name(path)} has no controls.`);
    for (const { fields, at } of rows) {
      const { note: _forPeople, ...row } = parse(ControlRow, fields, at);
      const item = byId.get(row.case);
      const refuse = (problem: string): Error => badInput("invalid_row", `${at}: ${problem}`);
      if (!item) throw refuse(`there is no case ${quote(row.case)}. ${suggest(row.case, byId.keys())}`);
      if (row.label && row.expect === "pass") throw refuse("a control that should pass gets no label.");
      if (row.label && !item.labels.includes(row.label)) {
        throw refuse(`no check of that case gives the label ${quote(row.label)}. ${suggest(row.label, item.labels)}`);
      }
      controls.push({ row, item, at });
    }
  }
  return controls;
}

/** Checks that pass a known-bad reply would pass a bad candidate too, so there is no verdict until they are mended. */
export async function requireControls(suite: Suite, concurrency: number): Promise<void> {
  const findings = new Map<Control, { problem: string; isOpen: boolean }>();
  await inParallel(suite.controls, concurrency, async (control) => {
    const { request, scorers } = await suite.open(control.item);
    const trial = await scoreSample(control.row, request.fields, scorers);
    const problem = misbehaviour(control, trial);
    if (problem) findings.set(control, problem);
  });
  const found = suite.controls.flatMap((control) => {
    const finding = findings.get(control);
    return finding ? [{ ...finding, line: `\n  ${control.at}: ${finding.problem}` }] : [];
  });
  if (found.length === 0) return;
  const lines = found.slice(0, MOST_LISTED).map(({ line }) => line);
  const tail = `${count(found.length, "control")}, so nothing was judged.${lines.join("")}`;
  if (found.every(({ isOpen }) => isOpen)) throw outOfReach("control_unscored", `The checks could not score ${tail}`);
  throw badInput("control_failed", `The checks are wrong about ${tail}`);
}

function misbehaviour(
  { row }: Control,
  trial: TrialScore | undefined,
): { problem: string; isOpen: boolean } | undefined {
  const wrong = (problem: string): { problem: string; isOpen: false } => ({ problem, isOpen: false });
  if (!trial) return wrong("every check of its case reads the run, and it has no steps.");
  if (trial.score === undefined || (row.label && trial.unscored?.includes(row.label))) {
    return { problem: trial.gap?.why ?? "it has no score.", isOpen: true };
  }
  if (row.expect === "pass") return trial.score === 1 ? undefined : wrong(`it is known good, and failed: ${trial.why}`);
  if (trial.score === 1) return wrong("it is known bad, and passed.");
  if (row.label && !trial.labels.includes(row.label)) return wrong(`it did not get the label ${quote(row.label)}.`);
  return undefined;
}
