import { badInput } from "../errors.ts";
import { looseName, tidyName } from "../fields.ts";
import { quote } from "../wording.ts";
import { extent } from "./table-layout.ts";

/** A name may be typed with more spaces the second time, but a long text is no name. */
const SLACK_CHARS = 20;
/** Names such as `A` or `1` are also common as values. */
const WORD = /\p{L}{2}/u;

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
  // The second file's byte-order mark keeps a first quote from being one.
  const again = cells.map((cell) =>
    cell.length > longestChars + SLACK_CHARS ? undefined : looseName(cell.replace(/^\ufeff"(.*)"$/, "$1")),
  );
  if (extent(cells) <= keys.length && keys.every((key, index) => key === again[index])) return true;

  const names = new Set(again);
  const shared = keys.filter((key) => names.has(key) && WORD.test(key));
  const inPlace = shared.length > 0 ? keys.filter((key, index) => key === again[index] && WORD.test(key)) : [];
  const isAlike = shared.length > 1 && (inPlace.length > 0 || shared.length > keys.length / 2);
  if (!isAlike && !inPlace.includes("id")) return false;
  const how =
    keys.every((key) => names.has(key)) && extent(cells) === keys.length ? "in another order" : "with other columns";
  throw badInput("invalid_row", `${at}: the header comes again, ${how}. Put this part in a file of its own.`);
}
