import * as z from "zod";
import { canonicalJson, shortHash } from "../../registry/digest.ts";
import { type Fields, isFields, toText } from "../../registry/fields.ts";
import type { Row } from "../../registry/files/rows.ts";
import { parse } from "../../registry/parse.ts";
import { chooseColumn } from "./column.ts";

const Loose = z.record(z.string(), z.unknown());
const Graded = z.object({ metadata: z.object({ graderError: z.unknown().optional() }).nullish() });

const Result = z.object({
  success: z.boolean(),
  failureReason: z.number().optional(),
  promptIdx: z.int(),
  prompt: z.object({ label: z.string().optional() }),
  provider: z.object({ id: z.string().optional(), label: z.string().optional() }),
  testCase: z.object({
    description: z.string().optional(),
    vars: Loose.optional(),
    assert: z.array(z.unknown()).optional(),
    threshold: z.number().nullish(),
    metadata: Loose.optional(),
  }),
  gradingResult: Graded.extend({ componentResults: z.array(Graded).nullish() }).nullish(),
  response: z.object({ cached: z.boolean().optional(), cost: z.number().nullish() }).nullish(),
  latencyMs: z.number().nullish(),
});
type Result = z.infer<typeof Result>;

const PROVIDER_ERROR = 2;

/** The results in the document that `promptfoo eval -o out.json` writes, if it is one. */
export function promptfooResults(document: unknown): unknown[] | undefined {
  const results = isFields(document) && isFields(document.results) ? document.results.results : undefined;
  return Array.isArray(results) ? results : undefined;
}

/** Whether this is a line of `promptfoo eval -o out.jsonl`. */
export function isPromptfooResult(fields: Fields): boolean {
  return "promptIdx" in fields && "testCase" in fields;
}

/** promptfoo's tests have no ids, so one is named by its description or first variable, and known by `content`. */
export function testId(description: string | undefined, vars: Fields, content: unknown): string {
  const words = (description ?? toText(Object.values(vars)[0])).toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["test"];
  return `${[...words.join("-")].slice(0, 40).join("").replace(/-$/, "")}-${shortHash(canonicalJson(content)).slice(0, 8)}`;
}

export function promptfooRows(written: readonly unknown[], name: string, wanted: string | undefined): Row[] {
  const all = written.map((item, index) => {
    const at = `${name}, result ${index + 1}`;
    return { at, result: parse(Result, item, at) };
  });
  const titles = new Map(all.map(({ result }) => [result.promptIdx, titleOf(result)]));
  const columns = [...titles].sort(([a], [b]) => a - b);
  const names = columns.map(([, title]) => title);
  const [chosen] = columns[chooseColumn(name, "prompt or provider", names, wanted)] ?? [];
  const trials = new Map<string, number>();
  return all
    .filter(({ result }) => result.promptIdx === chosen)
    .map(({ at, result }) => {
      const { description, vars = {}, assert, threshold, metadata } = result.testCase;
      const id = testId(description, vars, [vars, assert, ...(threshold == null ? [] : [threshold])]);
      trials.set(id, (trials.get(id) ?? 0) + 1);
      return { at, fields: { id, trial: trials.get(id), class: metadata?.class, ...outcomeOf(result) } };
    });
}

function titleOf({ provider, prompt }: Result): string {
  return `${provider.label || provider.id}: ${prompt.label}`;
}

/** promptfoo fails a test whose provider or grader was down, and passes one that nothing checked. Neither is a result. */
function outcomeOf({ success, failureReason, gradingResult, testCase, response, latencyMs }: Result): Fields {
  const isUngraded = gradingResult?.componentResults?.some(({ metadata }) => metadata?.graderError);
  const canFail = testCase.assert?.some((assertion) => Object(assertion).weight !== 0);
  if (failureReason === PROVIDER_ERROR || !gradingResult || isUngraded || !canFail) return { pass: null };
  // A reply from its cache says nothing of what a call takes.
  return response?.cached ? { pass: success } : { pass: success, cost: response?.cost, latencyMs };
}
