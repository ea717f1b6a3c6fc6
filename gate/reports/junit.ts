import { brokeIn } from "../../evals/broken.ts";
import { spanOf } from "../../evals/verdict/comparison.ts";
import { type CaseEvidence, scoreOf } from "../../evals/verdict/evidence.ts";
import { percent } from "../../evals/verdict/figures.ts";
import { clip } from "../../registry/wording.ts";
import { type Markup, markup } from "./markup.ts";
import {
  DECISIONS,
  type Format,
  meaningOf,
  notMeasured,
  producedBy,
  type Report,
  sizeOf,
  subjectOf,
} from "./report.ts";
import { summaryRows } from "./verdict.ts";

interface Test {
  group: string;
  name: string;
  /** A `failure` is the candidate's. An `error` means that there is no answer. */
  problem?: { kind: "failure" | "error"; type: string; message: string } | undefined;
  text: string;
}

const MOST_CHARS = 300;

/** The first test is the verdict. The file has a failure or an error exactly when that is not a pass. */
export const junit: Format = {
  verdict: (report) =>
    document(report.title, [verdictTest(report), ...report.cases.map((item) => caseTest(item, report))]),
  failure: ({ code, message }) =>
    document("gate", [
      { group: "gate", name: "verdict", problem: { kind: "error", type: code, message }, text: message },
    ]),
};

function verdictTest(report: Report): Test {
  const { result, policy, title } = report;
  const { verdict, reasons, notes, loosened = [] } = result;
  const lines = [
    `${DECISIONS[verdict].word}: ${subjectOf(report)}. ${sizeOf(report)}`,
    meaningOf(result),
    ...reasons.map(({ message }) => `- ${message}`),
    ...loosened.map((line) => `This change also loosens the gate: ${line}`),
    producedBy(result),
    ...summaryRows(result).map((row) => row.join(": ")),
    ...notMeasured(result, policy).map((line) => `Not measured: ${line}`),
    ...notes.map((note) => `Note: ${note}`),
  ];
  const { code = verdict, message = "" } = reasons[0] ?? {};
  const kind = verdict === "block" ? "failure" : "error";
  const problem = { kind, type: code, message: `${DECISIONS[verdict].word}: ${message}` } as const;
  return { group: title, name: "verdict", problem: verdict === "pass" ? undefined : problem, text: lines.join("\n") };
}

/** Under a pass, a case that fell is noise or within the margin, and must not turn the build red. */
function caseTest(item: CaseEvidence, { result, policy, title }: Report): Test {
  const arms = result.baseline ? [item.baseline, item.candidate] : [item.candidate];
  const scores = `Score ${arms.map((trials) => percent(spanOf(trials, scoreOf).seen)).join(" to ")}`;
  const why = item.candidate.find((trial) => trial.why)?.why;
  const gap = arms.flat().find(({ score }) => score === undefined);
  const text = clip(why ? `${scores}: ${why}` : scores, MOST_CHARS);
  const test = { group: `${title}.${item.class ?? "cases"}`, name: item.id, text };
  if (result.verdict === "pass") return test;
  if (brokeIn(item, result.mode, policy))
    return { ...test, problem: { kind: "failure", type: "broke", message: text } };
  const message = clip(gap?.gap?.why ?? "a trial has no score", MOST_CHARS);
  return gap ? { ...test, problem: { kind: "error", type: "missing", message } } : test;
}

function document(name: string, tests: Test[]): string {
  const tally = (kind: string): number => tests.filter(({ problem }) => problem?.kind === kind).length;
  const counts = markup`name="${name}" tests="${tests.length}" failures="${tally("failure")}" errors="${tally("error")}"`;
  return markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites ${counts}>
  <testsuite ${counts}>
${tests.map(testCase)}  </testsuite>
</testsuites>
`.text;
}

function testCase({ group, name, problem, text }: Test): Markup {
  const body = problem
    ? markup`<${problem.kind} type="${problem.type}" message="${problem.message}">${text}</${problem.kind}>`
    : markup`<system-out>${text}</system-out>`;
  return markup`    <testcase classname="${group}" name="${name}">${body}</testcase>\n`;
}
