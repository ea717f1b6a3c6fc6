import { parse as parseCsv } from "csv-parse/sync";
import { type Fields, toText } from "../../registry/fields.ts";
import { Unsupported } from "./job.ts";

/** promptfoo reads `type:value` only for a type that it knows. Any other cell is text to be equalled. */
const TYPES = new Set(
  `agent-rubric answer-relevance bleu classifier contains contains-all contains-any contains-html contains-json
  contains-sql contains-xml context-faithfulness context-recall context-relevance conversation-relevance cost equals
  factuality finish-reason g-eval gleu guardrails icontains icontains-all icontains-any is-html is-json is-refusal is-sql
  is-valid-function-call is-valid-openai-function-call is-valid-openai-tools-call is-xml javascript latency levenshtein
  llm-rubric pi meteor model-graded-closedqa model-graded-factuality moderation perplexity perplexity-score python regex
  rouge-l rouge-n rouge-s ruby similar starts-with tool-call-f1 skill-used trajectory trace-error-spans trace-span-count
  trace-span-duration search-rubric webhook word-count`.split(/\s+/),
);
const ALIASES = new Map(Object.entries({ fn: "javascript", eval: "javascript", grade: "llm-rubric" }));
/** The threshold that a cell of these types gets when it gives none. */
const THRESHOLDS = new Map(Object.entries({ cost: 0.75, latency: 0.75, levenshtein: 0.75 }));

/** A row of a promptfoo CSV file, as the test that it stands for. `note` hears of a cell that may be a slip. */
export function csvTest(row: Fields, note: (message: string) => void): Fields {
  const [vars, metadata, test]: [Fields, Fields, Fields] = [{}, {}, {}];
  const assert: Fields[] = [];
  for (const [key, cell] of Object.entries(row)) {
    const text = toText(cell);
    if (!key.startsWith("__")) vars[key] = cell;
    else if (!text.trim()) continue;
    else if (key.startsWith("__expected")) assert.push(assertionIn(text.trim(), note));
    else if (key === "__metadata:tags[]") metadata.tags = text.split(",").map((tag) => tag.trim());
    else if (key.startsWith("__metadata:")) metadata[key.slice("__metadata:".length)] = text;
    else test[key.slice(2)] = text;
  }
  const { metric, ...rest } = test;
  return { ...rest, vars, metadata, assert: assert.map((assertion) => ({ ...assertion, metric })) };
}

function assertionIn(cell: string, note: (message: string) => void): Fields {
  if (/^file:\/\/.*\.[cm]?[jt]s(:\w+)?$/.test(cell)) return { type: "javascript", value: cell };
  if (/^file:\/\/.*\.py(:\w+)?$/.test(cell)) return { type: "python", value: cell };
  const [, not = "", word = "", threshold, value] = /^(not-)?([a-z\d-]+)(?:\(([\d.]+)\))?(?::(.*))?$/s.exec(cell) ?? [];
  const type = (value !== undefined && !not && ALIASES.get(word)) || word;
  if (TYPES.has(type)) {
    return { type: not + type, value: value?.trim(), threshold: threshold ? Number(threshold) : THRESHOLDS.get(type) };
  }
  if (value !== undefined)
    note(`${word} is no assertion type, so the whole cell must equal the output, as in promptfoo.`);
  return { type: "equals", value: cell };
}

/** A list written as one text, where quotes keep a comma inside an item. */
export function commaList(text: string): string[] {
  try {
    const rows: string[][] = parseCsv(text, { trim: true, relax_quotes: true, record_delimiter: "\0" });
    return rows.flat().filter(Boolean);
  } catch {
    throw new Unsupported("its list has a quote that never closes.");
  }
}
