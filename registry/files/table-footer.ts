import { badInput } from "../errors.ts";
import { looseName } from "../fields.ts";
import { quote } from "../wording.ts";
import type { Header } from "./table-header.ts";
import { extent } from "./table-layout.ts";

const SUMMARY = /^(?:(?:grand )?totals?|sum|average|avg|mean|median|overall|std ?(?:dev)?|stdev|pass rate)( .*?|):?$/i;
const FIGURE = /^[-\d.,%\s\p{Sc}]+$/u;

export interface FooterWatcher {
  /** Takes each record below the header, empty ones too, but not the header again. */
  see(cells: readonly string[], at: string): void;
  /** At the end of the file, or of one of the exports that were joined in it. */
  requireNone(next: "end" | "header"): void;
}

/** A total or a note below a table would count as one more row. It could also be one, so it is not just dropped. */
export function footerWatcher({ keys }: Header): FooterWatcher {
  let last: { cells: readonly string[]; at: string; isAfterGap: boolean; isApart: boolean } | undefined;
  let [isAfterGap, hasShortRows] = [false, keys.length === 1];
  return {
    see(cells, at) {
      const isEmpty = extent(cells) === 0;
      if (!isEmpty) {
        hasShortRows ||= last !== undefined && extent(last.cells) === 1 && extent(cells) > 1;
        // Some programs put an empty line after every row. A note of several lines stays apart to its last.
        const isApart = (isAfterGap && last?.isAfterGap === false) || (!!last?.isApart && extent(last.cells) === 1);
        last = { cells, at, isAfterGap, isApart };
      }
      isAfterGap = isEmpty;
    },
    requireNone(next) {
      if (!last) return;
      const [first = "", ...rest] = last.cells.map((cell) => cell.trim()).filter(Boolean);
      const of = SUMMARY.exec(first)?.[1];
      const isSummary = of === "" || (of !== undefined && keys.includes(looseName(of)));
      const isTotal = isSummary && rest.length > 0 && rest.every((cell) => FIGURE.test(cell));
      const isNote = (last.isApart || next === "header") && extent(last.cells) === 1 && !hasShortRows;
      if (!isTotal && !isNote) return;
      const row = `the last row${next === "header" ? " before the header comes again" : ""}, ${quote(first)}`;
      const problem = `${row}, looks like a ${isTotal ? "total" : "note"} below the table`;
      throw badInput("invalid_row", `${last.at}: ${problem}. Remove it, or move it up if it is a row like the others.`);
    },
  };
}
