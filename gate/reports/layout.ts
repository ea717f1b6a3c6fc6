import { clip, visible } from "../../registry/wording.ts";

export const WIDTH = 100;

/** Columns that line up. The first `textColumns` are set left, and the rest right. */
export function table(rows: readonly (readonly string[])[], textColumns = 1): string[] {
  const cells = rows.map((row) => row.map(visible));
  const widths: number[] = [];
  for (const row of cells)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  const pad = (cell: string, column: number): string =>
    cell[column < textColumns ? "padEnd" : "padStart"](widths[column] ?? 0);
  return cells.map((row) => `  ${row.map(pad).join("   ")}`.trimEnd());
}

/** Breaks text at spaces, with `lead` before its first line and as much indent before the others. */
export function wrap(lead: string, text: string): string[] {
  const lines: string[] = [];
  for (const word of visible(text).split(" ")) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < WIDTH) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push((last === undefined ? lead : " ".repeat(lead.length)) + word);
  }
  return lines;
}

/** Text of any length, each line behind a bar, so that none of it can pass for gate's own words. */
export function block(text: string, indent = "  "): string[] {
  return text
    .replace(/(?<=.)\n$/, "")
    .split("\n")
    .map((line) => `${indent}│ ${line}`);
}

export function oneLine(text: string, length: number): string {
  return clip(visible(clip(text, length)), length);
}

export function moment(iso: string): string {
  return `${iso.slice(0, 10)} ${iso.slice(11, 19)} UTC`;
}
