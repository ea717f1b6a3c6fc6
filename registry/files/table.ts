import { pipeline, Readable } from "node:stream";
import { CsvError, parse } from "csv-parse";
import { badInput } from "../errors.ts";
import { looseName, tidyName } from "../fields.ts";
import { count, quote } from "../wording.ts";
import type { Row } from "./rows.ts";
import { footerWatcher } from "./table-footer.ts";
import { extent, layoutOf } from "./table-layout.ts";
import { requireOnlyTitle } from "./table-title.ts";
import { tooLarge, withUnixLines } from "./text.ts";

const SAMPLE_CHARS = 256 * 1024;
const MAX_NAME_CHARS = 2000;

interface Header {
  columns: string[];
  /** The same, as they are matched. */
  keys: string[];
}

interface RawRecord {
  record: string[];
  raw: string;
}

/** The rows of a CSV or TSV file, whatever its separator, and past any title above its header. */
export async function* tableRows(
  chunks: AsyncGenerator<string>,
  name: string,
  usualSeparator: string,
  maxRowBytes: number,
): AsyncGenerator<Row> {
  let sample = "";
  for (let next = await chunks.next(); !next.done; next = await chunks.next()) {
    sample += next.value;
    if (sample.length >= SAMPLE_CHARS) break;
  }
  const { options, preamble, decimalComma } = layoutOf(sample, usualSeparator);
  const parser = parse({ ...options, max_record_size: maxRowBytes, raw: true });
  parser.write(sample);
  // A failure on either side destroys the parser, and so surfaces in the loop below.
  const records: AsyncIterable<RawRecord> = pipeline(Readable.from(chunks, { objectMode: false }), parser, () => {});

  const footer = footerWatcher();
  let header: Header | undefined;
  // A row is held until the next is read, since the last may be no row at all.
  let held: (() => Row) | undefined;
  let [line, index, title] = [1, 0, ""];
  try {
    for await (const { record, raw } of records) {
      const at = `${name}:${line}`;
      if (record.some((cell) => swallowsLines(cell, raw))) {
        throw badInput("invalid_row", `${at}: a quote opens here and never closes.`);
      }
      const cells = record.map(withUnixLines);
      line += cells.reduce((lines, cell) => lines + (cell.match(/\n/g)?.length ?? 0), 1);
      if (index++ < preamble) {
        title += raw;
        continue;
      }
      if (header) footer.see(cells, at);
      if (extent(cells) === 0) continue;
      if (!header) {
        requireOnlyTitle(title, cells, at);
        header = readHeader(cells, at);
      } else if (!isHeaderAgain(header, cells, at)) {
        if (held) yield held();
        held = toRow.bind(undefined, header.columns, cells, at, decimalComma);
      }
    }
    footer.requireNone();
    if (held) yield held();
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    if (error.code === "CSV_MAX_RECORD_SIZE") throw tooLarge(`${name}:${error.lines}: the row`, maxRowBytes);
    const isOpenQuote = error.code === "CSV_QUOTE_NOT_CLOSED";
    const problem = isOpenQuote ? `${line}: a quote opens here and never closes.` : `${error.lines}: ${error.message}`;
    throw badInput("invalid_row", `${name}:${problem}`, error);
  }
}

/** Stray quotes are let through, so one that is left open would run on to the next, and take the rows between. */
function swallowsLines(cell: string, raw: string): boolean {
  return cell.startsWith('"') && /[\r\n]/.test(cell) && !raw.includes(`"${cell.replaceAll('"', '""')}"`);
}

function readHeader(cells: readonly string[], at: string): Header {
  const header = cells.slice(0, extent(cells)).map(tidyName);
  const seen = new Set<string>();
  for (const column of header.filter(Boolean)) {
    if (seen.has(column)) throw badInput("invalid_row", `${at}: the header names ${quote(column)} twice.`);
    seen.add(column);
  }
  return { columns: header, keys: header.map(looseName) };
}

/** Exports that were joined repeat their header, with its byte-order mark, which keeps a first quote from being one. */
function isHeaderAgain({ keys }: Header, cells: readonly string[], at: string): boolean {
  const keyOf = (cell = ""): string => looseName(cell.replace(/^\ufeff"(.*)"$/, "$1"));
  const isName = (cell = ""): boolean => cell.length <= MAX_NAME_CHARS && keys.includes(keyOf(cell));
  if (!keys.every((_, index) => isName(cells[index]))) return false;
  const again = keys.map((_, index) => keyOf(cells[index]));
  if (again.every((key, index) => key === keys[index])) return true;
  if (!keys.every((key) => again.includes(key))) return false;
  throw badInput("invalid_row", `${at}: the header comes again, in another order. Put this part in a file of its own.`);
}

function toRow(header: readonly string[], cells: readonly string[], at: string, decimalComma: boolean): Row {
  if (cells.length < header.length || extent(cells) > header.length) {
    const shape = `the row has ${count(cells.length, "cell")} and the header has ${header.length}`;
    const advice =
      cells.length < header.length
        ? "Complete it, or remove it."
        : `Give column ${extent(cells)} a name, quote a cell that holds the separator, or remove any title above the header.`;
    throw badInput("invalid_row", `${at}: ${shape}. ${advice}`);
  }
  const entries = header.map((column, index) => [column || `column${index + 1}`, cells[index]]);
  return { fields: Object.fromEntries(entries), at, decimalComma };
}
