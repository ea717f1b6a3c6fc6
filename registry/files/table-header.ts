import { badInput } from "../errors.ts";
import { looseName, tidyName } from "../fields.ts";
import { quote } from "../wording.ts";
import { extent } from "./table-layout.ts";

/** A name may be typed with more spaces the second time, but a long text is no name. */
const SLACK_CHARS = 20;
/** Names such as `A` or `1` are also common as values. */
const WORD = /\p{L}{2}/u;
const NUMBER = /^[\d.]+$/;

export interface Header {
  columns: string[];
  /** The same, as they are matched. */
  keys: string[];
  longestChars: number;
}

export function readHeader(cells: readonly string[], at: string): Header {
  const columns = cells.slice(0, extent(cells)).map(tidyName);
  const seen = new Set<string>();
  for (const column of columns.filter(Boolean)) {
    if (seen.has(column)) throw badInput("invalid_row", `${at}: the header names ${quote(column)} twice.`);
    seen.add(column);
  }
  const longestChars = columns.reduce((longest, column) => Math.max(longest, column.length), 0);
  return { columns, keys: columns.map(looseName), longestChars };
}

/** Exports that were joined repeat their header. One that differs is refused: its rows would get the wrong names. */
export function isHeaderAgain({ keys, longestChars }: Header, cells: readonly string[], at: string): boolean {
  if (cells.some((cell) => NUMBER.test(cell) && !keys.includes(cell))) return false;
  // The second file's byte-order mark keeps a first quote from being one.
  const again = cells.map((cell) =>
    cell.length > longestChars + SLACK_CHARS ? undefined : looseName(cell.replace(/^\ufeff"(.*)"$/, "$1")),
  );
  if (extent(cells) <= keys.length && keys.every((key, index) => key === again[index])) return true;

  const names = new Set(again);
  const isReordered = extent(cells) <= keys.length && keys.every((key) => names.has(key));
  if (!isReordered && !isAlike(keys, again, names)) return false;
  const how = isReordered ? "in another order" : "with other columns";
  throw badInput("invalid_row", `${at}: the header comes again, ${how}. Put this part in a file of its own.`);
}

/** Cells that hold their own column's name are not enough: that is how a form exports its ticked boxes. */
function isAlike(keys: readonly string[], again: readonly unknown[], names: ReadonlySet<unknown>): boolean {
  const shared = [...keys.entries()].filter(([, key]) => names.has(key) && WORD.test(key));
  if (shared.length < 2) return false;
  if (again[0] === keys[0]) return true;
  return shared.length > keys.length / 2 && shared.some(([index, key]) => again[index] !== key);
}
