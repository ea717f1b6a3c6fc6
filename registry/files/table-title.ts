import { badInput } from "../errors.ts";
import { looseName } from "../fields.ts";
import { DATE, extent, SEPARATORS, sampleRecords } from "./table-layout.ts";

/** `# seed=1` or `Owner: Sam`. Another separator may have left more of the line in the cell. */
const REMARK = /^(\s*#(?!\d)|[^:]+:"?([\s,;|]|$))/;
const FEW_WORDS = /^\p{L}+( \p{L}+){0,2}$/u;

/**
 * What stands above the header is passed over, so it must be a title. It could be an earlier export, with fewer columns
 * or another separator, and its rows would then be lost.
 */
export function requireOnlyTitle(above: string, header: readonly string[], at: string): void {
  const columns = new Set(header.map(looseName).filter(Boolean));
  if (!SEPARATORS.some((separator) => isTable(sampleRecords(above, separator), columns))) return;
  const problem = "this row is taken for the header, but the rows above it look like a table too";
  const advice = "Put them in a file of their own, or remove them if they are a title.";
  throw badInput("invalid_row", `${at}: ${problem}. ${advice}`);
}

function isTable(records: readonly string[][], columns: ReadonlySet<string>): boolean {
  const rows = records.map((cells) => cells.slice(0, extent(cells))).filter((cells) => cells.length > 0);
  if (rows.slice(0, -1).some((cells) => !isDetail(cells) && namesColumns(cells, columns))) return true;
  const inColumns = rows.filter((cells) => cells.length > 1 && !isDetail(cells));
  return inColumns.length > (inColumns.some(isProse) ? 2 : 1);
}

function namesColumns(cells: readonly string[], columns: ReadonlySet<string>): boolean {
  const isColumn = (name: string): boolean => columns.has(looseName(name));
  // A header may have been saved as one cell, or with a separator that gate does not know.
  const [first = ""] = cells;
  const words = first.match(/[\p{L}\p{N}_]+/gu) ?? [];
  const share = words.filter(isColumn).length / words.length;
  return cells.some(isColumn) || share === 1 || (share > 0.5 && /[",;|]/.test(first));
}

/** A remark, or a line such as `Exported,2027-01-02`. */
function isDetail([first = "", ...rest]: readonly string[]): boolean {
  return REMARK.test(first) || (rest.length === 1 && FEW_WORDS.test(first) && DATE.test(rest[0] ?? ""));
}

/** Words with a comma among them, such as `Nightly run, March`. */
function isProse([first = "", ...rest]: readonly string[]): boolean {
  return /\S \S/.test(first) && rest.every((cell) => cell.startsWith(" "));
}
