import { extname } from "node:path";
import { badInput } from "../../registry/errors.ts";
import { pythonJsonIn } from "../../registry/files/json-text.ts";
import { readRows } from "../../registry/files/rows.ts";
import type { Source } from "../../registry/files/source.ts";
import { MB, readText } from "../../registry/files/text.ts";
import { inspectRows, isInspectLog, type SampleRow } from "./inspect.ts";
import { isPromptfooResult, promptfooResults, promptfooRows } from "./promptfoo.ts";

const MAX_DOCUMENT_BYTES = 480 * MB;

/** The rows of a result file, whichever harness wrote it. `file#2` names one of its prompts or scorers. */
export async function* resultRows(source: Source, named: string): AsyncGenerator<SampleRow> {
  const [, path = named, wanted] = (await source.has(named))
    ? []
    : (/^(.*?\.(?:jsonl?|eval))#(.+)$/is.exec(named) ?? []);
  const name = source.name(path);
  const document = await readDocument(source, path);
  if (isInspectLog(document)) return yield* inspectRows(document, name, wanted);
  const results = promptfooResults(document) ?? [];
  for await (const row of results.length > 0 ? [] : readRows(source, path)) {
    if (results.length > 0 || isPromptfooResult(row.fields)) results.push(row.fields);
    else if (wanted === undefined) yield row;
    else throw badInput("ambiguous_results", `${name} holds one set of results. Leave out #${wanted}.`);
  }
  if (results.length > 0) yield* promptfooRows(results, name, wanted);
}

async function readDocument(source: Source, path: string): Promise<unknown> {
  const extension = extname(path).toLowerCase();
  if (extension === ".eval") return (await import("./inspect-archive.ts")).readInspectArchive(source, path);
  if (extension !== ".json") return undefined;
  return pythonJsonIn(await readText(source, path, MAX_DOCUMENT_BYTES, "Use JSONL, or Inspect's .eval format."));
}
