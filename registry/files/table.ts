import { pipeline, Readable } from "node:stream";
import { CsvError, parse } from "csv-parse";
import { badInput } from "../errors.ts";
import { count } from "../wording.ts";
import type { Row } from "./rows.ts";
import { type FooterWatcher, footerWatcher } from "./table-footer.ts";
import { type Header, isHeaderAgain, readHeader } from "./table-header.ts";
import { extent, layoutOf } from "./table-layout.ts";
import { requireOnlyTitle } from "./table-title.ts";
import { tooLarge, withUnixLines } from "./text.ts";

const SAMPLE_CHARS = 256 * 1024;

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

  let table: { header: Header; footer: FooterWatcher } | undefined;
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
      if (!table) {
        if (index++ < preamble || extent(cells) === 0) title += raw;
        else {
          requireOnlyTitle(title, cells, at);
          const header = readHeader(cells, at);
          table = { header, footer: footerWatcher(header) };
        }
      } else if (extent(cells) > 0 && isHeaderAgain(table.header, cells, at)) table.footer.requireNone("header");
      else {
        table.footer.see(cells, at);
        if (extent(cells) === 0) continue;
        if (held) yield held();
        held = toRow.bind(undefined, table.header.columns, cells, at, decimalComma);
      }
    }
    table?.footer.requireNone("end");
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
