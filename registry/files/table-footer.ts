import { badInput } from "../errors.ts";
import { quote } from "../wording.ts";
import { extent } from "./table-layout.ts";

const SUMMARY = /^((grand )?totals?|sum|average|avg|mean|overall):?$/i;
const FIGURE = /^[-\d.,%\s\p{Sc}]+$/u;

interface FooterWatcher {
  /** Takes each record below the header, empty ones too. */
  see(cells: readonly string[], at: string): void;
  requireNone(): void;
}

/** A total or a note below a table would count as one more row. It could also be one, so it is not just dropped. */
export function footerWatcher(): FooterWatcher {
  let last: { cells: readonly string[]; at: string; isAfterGap: boolean; isApart: boolean } | undefined;
  let [isAfterGap, hasShortRows] = [false, false];
  return {
    see(cells, at) {
      const isEmpty = extent(cells) === 0;
      if (!isEmpty) {
        hasShortRows ||= last !== undefined && extent(last.cells) === 1;
        // Some programs put an empty line after every row.
        last = { cells, at, isAfterGap, isApart: isAfterGap && last?.isAfterGap === false };
      }
      isAfterGap = isEmpty;
    },
    requireNone() {
      if (!last) return;
      const [first = "", ...rest] = last.cells.map((cell) => cell.trim()).filter(Boolean);
      const isTotal = SUMMARY.test(first) && rest.length > 0 && rest.every((cell) => FIGURE.test(cell));
      const isNote = last.isApart && extent(last.cells) === 1 && !hasShortRows;
      if (!isTotal && !isNote) return;
      const problem = `the last row, ${quote(first)}, looks like a ${isTotal ? "total" : "note"} below the table`;
      throw badInput("invalid_row", `${last.at}: ${problem}. Remove it, or move it up if it is a row like the others.`);
    },
  };
}
