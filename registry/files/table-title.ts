import { badInput } from "../errors.ts";
import { looseName } from "../fields.ts";
import { DATE, extent, isLabelled, SEPARATORS, sampleRecords } from "./table-layout.ts";

const LABEL = /^\p{L}+( \p{L}+){0,2}$/u;

/**
 * What stands above the header is passed over, so it must be a title. It could be an earlier export, with fewer columns
 * or another separator, and its rows would then be lost.
 */
export function requireOnlyTitle(above: string, header: readonly string[], at: string): void {
  const columns = new Set(header.map(looseName).filter(Boolean));
  if (!SEPARATORS.some((separator) => isTable(sampleRecords(above, separator), columns))) return;
  const problem = "this row is taken for the header, but the rows above it look like a table too";
  throw badInput(
    "invalid_row",
    `${at}: ${problem}. Put them in a file of their own, or remove them if they are a title.`,
  );
}

function isTable(records: readonly string[][], columns: ReadonlySet<string>): boolean {
  const rows = records.map((cells) => cells.slice(0, extent(cells))).filter((cells) => cells.length > 0);
  const namesColumn = (cells: readonly string[]): boolean =>
    !isTitleLine(cells) && cells.some((cell) => columns.has(looseName(cell)));
  const inColumns = rows.filter((cells) => cells.length > 1 && !isTitleLine(cells));
  return inColumns.length > 1 || rows.slice(0, -1).some(namesColumn);
}

/** `Owner:,Sam`, `Exported,2027-01-02`, or words with a comma among them. */
function isTitleLine(cells: readonly string[]): boolean {
  const [first = "", ...rest] = cells;
  const isDated = rest.length === 1 && LABEL.test(first) && DATE.test(rest[0] ?? "");
  const isProse = rest.length > 0 && rest.every((cell) => cell.startsWith(" ")) && /\S \S/.test(first);
  return isLabelled(cells) || isDated || isProse;
}
