import type { Options } from "csv-parse";
import { parse } from "csv-parse/sync";

/** How a table was saved, as worked out from its first rows. */
export interface Layout {
  options: Options;
  /** How many records, such as a title, come before the header. */
  preamble: number;
  /** Whether a comma in a number may mark its decimals. */
  decimalComma: boolean;
}

export const SEPARATORS = [",", ";", "\t", "|"];
export const DATE = /^\s*\d{1,4}([-./])\d\d?\1\d{2,4}/;
/** `0,125`, `12,5` or `1.250,5`: no thousands separator is written so. */
const DECIMAL_COMMA = /^[-\s\p{Sc}]*(0,\d+|\d+,\d\d?|\d{1,3}(\.\d{3})+,\d+)[%\s\p{Sc}]*$/u;

/** The separator is the one that cuts the most rows into the same number of cells. */
export function layoutOf(sample: string, usualSeparator: string): Layout {
  const declared = /^"?sep=(.)"?\s*$/im.exec(sample.split(/[\r\n]/, 1)[0] ?? "")?.[1];
  const readings = [...new Set(declared ? [declared] : [usualSeparator, ...SEPARATORS])].map((delimiter) => {
    const records = sampleRecords(sample, delimiter);
    const filled = records.filter((cells) => extent(cells) > 0);
    const { value: width, share } = commonest(filled.map((cells) => cells.length));
    return { delimiter, records, fit: width > 1 ? share : 0 };
  });
  const { delimiter, records } = readings.reduce((best, next) => (next.fit > best.fit ? next : best));

  const details = detailRows(records);
  const filled = records.slice(details).filter((cells) => extent(cells) > 0);
  const width = commonest(filled.map(extent)).value;
  const isHeader = (cells: string[], index: number): boolean =>
    index >= Math.max(details, declared ? 1 : 0) &&
    extent(cells) >= Math.max(width, 1) &&
    (width === 1 || cells.filter((cell) => cell.trim()).length > 1);
  const firstFull = Math.max(0, records.findIndex(isHeader));
  const preamble = hasShortHeader(records, firstFull) ? firstFull - 1 : firstFull;
  // Spaces after the header's separators show that the file was padded to be read, not that its values have spaces.
  const isPadded = records[preamble]?.some((cell, index) => index > 0 && /^ +\S/.test(cell)) ?? false;
  const decimalComma = delimiter === ";" || filled.some((cells) => cells.some((cell) => DECIMAL_COMMA.test(cell)));
  return { options: optionsFor(delimiter, isPadded), preamble, decimalComma };
}

/** How many records are an export's details, such as `Exported by:,Sam`, set apart from the table by an empty row. */
function detailRows(records: readonly string[][]): number {
  const isDetail = (cells: readonly string[]): boolean =>
    cells.some((cell) => DATE.test(cell)) || cells.findLastIndex((cell) => /:\s*$/.test(cell)) === 0;
  // Python on Windows leaves an empty row after every row, and those set nothing apart.
  if (records.length > 2 && records.every((cells, index) => index % 2 === 0 || extent(cells) === 0))
    return 2 * detailRows(records.filter((_, index) => index % 2 === 0));
  const gap = records.findIndex((cells) => extent(cells) === 0);
  const above = records.slice(0, Math.max(gap, 0)).find((cells) => extent(cells) > 1);
  const below = records.slice(gap).find((cells) => extent(cells) > 0);
  if (!above || !below || !isDetail(above)) return 0;
  const isNames = below.slice(0, extent(below)).every((cell) => /^\s*[\p{L}_]/u.test(cell));
  // Details above a table that they touch must not take its first rows with them: those are as wide as the rest.
  const wide = records.slice(0, gap).filter((cells) => extent(cells) >= extent(below));
  return isNames && wide.every(isDetail) ? gap : 0;
}

/** Whether the first full record is data, under a header that lacks one name and so looks like a title. */
function hasShortHeader(records: readonly string[][], index: number): boolean {
  const [above = [], first = [], ...rest] = index > 0 ? records.slice(index - 1) : [];
  if (extent(above) < 2 || extent(above) !== extent(first) - 1) return false;
  const others = rest.filter((cells) => cells[0] !== first[0]);
  const recurs = (cell: string, column: number): boolean =>
    cell !== "" && others.some((cells) => cells[column] === cell);
  return first.some((cell, column) => /^[\d.]+$/.test(cell) || recurs(cell, column));
}

/** The number of cells up to the last one that is filled. */
export function extent(cells: readonly string[]): number {
  return cells.findLastIndex((cell) => cell.trim() !== "") + 1;
}

function optionsFor(delimiter: string, trim: boolean): Options {
  return { delimiter, trim, record_delimiter: ["\r\n", "\n", "\r"], relax_column_count: true, relax_quotes: true };
}

/** The sample may end inside a cell. Real faults are reported when the whole file is read. */
export function sampleRecords(sample: string, delimiter: string): string[][] {
  return parse(sample, { ...optionsFor(delimiter, false), to: 100, skip_records_with_error: true });
}

/** A tie goes to the value that came first. */
function commonest(values: readonly number[]): { value: number; share: number } {
  let best = { value: 0, share: 0 };
  for (const value of new Set(values)) {
    const share = values.filter((other) => other === value).length / values.length;
    if (share > best.share) best = { value, share };
  }
  return best;
}
