import { extname } from "node:path";
import { badInput, messageOf } from "../errors.ts";
import { type Fields, isBlank, isFields } from "../fields.ts";
import { isDeeperThan, MAX_DEPTH, parseExactly } from "../json.ts";
import { visible } from "../wording.ts";
import { pythonJsonIn } from "./json-text.ts";
import type { Source } from "./source.ts";
import { MB, readText, streamText, tooLarge, withUnixLines } from "./text.ts";

export interface Row {
  fields: Fields;
  /** The file and line, for messages. */
  at: string;
  /** Set in a table with decimal commas, or semicolons between cells, where `1,250` may be one and a quarter. */
  decimalComma?: boolean;
}

const MAX_ROW_BYTES = 16 * MB;
const MAX_JSON_BYTES = 128 * MB;

/** The rows of a JSONL, JSON, YAML, CSV or TSV file that have anything in them. JSONL and tables are streamed. */
export async function* readRows(source: Source, path: string): AsyncGenerator<Row> {
  for await (const row of await everyRow(source, path)) if (!Object.values(row.fields).every(isBlank)) yield row;
}

/** With the objects whose fields are all empty. */
export async function everyRow(source: Source, path: string): Promise<AsyncIterable<Row> | Iterable<Row>> {
  const name = source.name(path);
  const extension = extname(path).toLowerCase();
  switch (extension) {
    case ".jsonl":
    case ".ndjson":
      return jsonLines(streamText(source, path), name);
    case ".json":
      return jsonRows(await readText(source, path, MAX_JSON_BYTES, "Use JSONL, which is streamed."), name);
    case ".yaml":
    case ".yml": {
      const { value, rowLines } = await (await import("./yaml.ts")).readYaml(source, path, "rows");
      return listed(value, name, (index) => `${name}:${rowLines[index]}`);
    }
    case ".csv":
    case ".tsv": {
      const { tableRows } = await import("./table.ts");
      return tableRows(streamText(source, path), name, extension === ".csv" ? "," : "\t", MAX_ROW_BYTES);
    }
    default:
      throw badInput("unknown_format", `${name}: the name must end in .jsonl, .json, .yaml, .csv or .tsv.`);
  }
}

async function* jsonLines(chunks: AsyncIterable<string> | Iterable<string>, name: string): AsyncGenerator<Row> {
  let line = 0;
  let rest = "";
  let isAfterReturn = false;
  for await (const chunk of chunks) {
    // A chunk can end between the two characters of a CRLF.
    const texts = withUnixLines(isAfterReturn && chunk.startsWith("\n") ? chunk.slice(1) : chunk).split("\n");
    isAfterReturn = chunk.endsWith("\r");
    texts[0] = rest + texts[0];
    rest = texts.pop() ?? "";
    for (const text of texts) {
      line += 1;
      if (text.trim()) yield jsonLine(text, `${name}:${line}`);
    }
    if (rest.length > MAX_ROW_BYTES) throw tooLarge(`${name}:${line + 1}: the row`, MAX_ROW_BYTES);
  }
  if (rest.trim()) yield jsonLine(rest, `${name}:${line + 1}`);
}

function jsonLine(text: string, at: string): Row {
  if (Buffer.byteLength(text) > MAX_ROW_BYTES) throw tooLarge(`${at}: the row`, MAX_ROW_BYTES);
  if (text.trim() === "[") throw badInput("invalid_row", `${at}: this starts a JSON list. Name the file .json.`);
  if (text.trim() === "{") throw badInput("invalid_row", `${at}: in JSON Lines, a row must be on one line.`);
  // Trimming also drops the byte-order mark that joining two files leaves in the middle.
  const value = parseJson(text.trim(), () => at);
  return toRow(value, at);
}

function jsonRows(text: string, name: string): AsyncIterable<Row> | Iterable<Row> {
  const firstLine = /^\s*(\{[^\n]*)/.exec(text)?.[1] ?? "";
  const first = pythonJsonIn(firstLine);
  if (!text.trim() || (isFields(first) && !Array.isArray(first.cases))) return jsonLines([text], name);
  const value = parseJson(text, (offset) =>
    Number.isNaN(offset) ? name : `${name}:${text.slice(0, offset).split("\n").length}`,
  );
  return listed(value, name, (index) => `${name}, row ${index + 1}`);
}

function parseJson(text: string, place: (offset: number) => string): unknown {
  try {
    return parseExactly(text);
  } catch (error) {
    const mended = text.includes("NaN") ? pythonJsonIn(text) : undefined;
    if (mended !== undefined) return mended;
    const message = messageOf(error);
    throw badInput("invalid_row", `${place(faultOffset(text, message))}: not valid JSON: ${visible(message)}`, error);
  }
}

/** V8 gives either a position, or the text from ten characters before the fault. NaN when it gives neither. */
function faultOffset(text: string, message: string): number {
  const excerpt = /, \.\.\."(.*)"(\.\.\.)? is not valid JSON$/s.exec(message)?.[1];
  if (excerpt && text.includes(excerpt)) return text.indexOf(excerpt) + 10;
  return Number(/position (\d+)/.exec(message)?.[1]);
}

function listed(value: unknown, name: string, place: (index: number) => string): Row[] {
  // Any other key beside `cases` would be dropped, and it might be meant to apply to them.
  const list = isFields(value) && Object.keys(value).length === 1 ? value.cases : (value ?? []);
  if (!Array.isArray(list)) throw badInput("invalid_row", `${name} must hold a list of rows, alone or under "cases".`);
  return list.flatMap((item, index) => (item === null ? [] : [toRow(item, place(index))]));
}

function toRow(value: unknown, at: string): Row {
  if (!isFields(value)) throw badInput("invalid_row", `${at}: a row must be an object of named fields.`);
  if (isDeeperThan(value, MAX_DEPTH)) throw badInput("too_large", `${at}: nested over ${MAX_DEPTH} levels deep.`);
  return { fields: value, at };
}
