import { toText } from "../../registry/fields.ts";
import { visibleLines } from "../../registry/wording.ts";

/** One record. Text that a spreadsheet would run as a formula gets an apostrophe before it. */
export function csvLine(cells: readonly unknown[]): string {
  return `${cells.map(csvCell).join(",")}\r\n`;
}

function csvCell(value: unknown): string {
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  const text = visibleLines(Array.isArray(value) && value.length === 0 ? "" : toText(value));
  // Where a semicolon is the separator, a spreadsheet starts a cell after each one, and after each line break.
  const inert = text.replace(/(^|[;\n])(?=[ "]*[=+\-@＝＋－＠])/g, "$1'");
  return inert === "" ? "" : `"${inert.replaceAll('"', '""')}"`;
}
