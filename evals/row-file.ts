import { realpath, stat } from "node:fs/promises";
import { Readable } from "node:stream";
import * as z from "zod";
import { unwritable } from "../registry/errors.ts";
import type { Fields } from "../registry/fields.ts";
import { withField } from "../registry/files/json-text.ts";
import { replaceFile } from "../registry/files/replace.ts";
import { everyRow, type Row, readRows } from "../registry/files/rows.ts";
import type { Source } from "../registry/files/source.ts";
import { readBytes } from "../registry/files/text.ts";

/** The name of a file in the user's repository that gate writes. */
export const JsonLinesName = z.string().regex(/\.jsonl$/i, "must end in .jsonl");

export async function filledRows(source: Source, path: string): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const row of readRows(source, path)) rows.push(row);
  return rows;
}

export async function rowsIfAny(source: Source, path: string): Promise<Row[]> {
  return (await source.has(path)) ? filledRows(source, path) : [];
}

/** A row of a JSONL file, with its text. A row that gate does not change is written back as it was typed. */
export interface Line extends Row {
  text: string;
}

export interface LineFile {
  /** Its rows, in order. They may be changed and added to before `save`. */
  lines: Line[];
  lineOf(fields: Fields): Line;
  save(): Promise<void>;
}

/** Opens a JSONL file to be changed. One that is not there yet has no rows. */
export async function openLines(source: Source, path: string): Promise<LineFile> {
  const bytes = (await source.has(path)) ? await readBytes(source, path, Number.POSITIVE_INFINITY) : Buffer.alloc(0);
  // The rows come from the same bytes as the text, whatever happens to the file meanwhile.
  const rows: Row[] = [];
  const snapshot: Source = { ...source, open: () => Readable.from([bytes]) };
  for await (const row of await everyRow(snapshot, path)) rows.push(row);

  const whole = bytes.toString();
  const mark = whole.startsWith("\ufeff") ? "\ufeff" : "";
  const ending = /\r\n?|\n/.exec(whole)?.[0] ?? "\n";
  // Each row takes the empty lines below it.
  const [, above = "", body = ""] = /^(\s*[\r\n])?(.*)$/s.exec(whole.slice(mark.length)) ?? [];
  const texts = body.match(/[^\r\n]+(?:\s*[\r\n])?/g) ?? [];
  const lines = rows.map((row, index) => ({ ...row, text: texts[index] ?? "" }));
  const ended = ({ text }: Line): string => (/[\r\n]$/.test(text) ? text : text + ending);
  return {
    lines,
    lineOf: (fields) => ({ fields, at: source.name(path), text: JSON.stringify(fields) }),
    save: () => rewrite(source, path, mark + above + lines.map(ended).join("")),
  };
}

export function setField(line: Line, name: string, value: unknown): void {
  line.text = withField(line.text, name, value);
}

/** It keeps its permissions, and a link to it stays a link. */
async function rewrite(source: Source, path: string, text: string): Promise<void> {
  try {
    if (await source.has(path)) await replaceFile(await realpath(path), text, (await stat(path)).mode);
    else await replaceFile(path, text);
  } catch (error) {
    throw unwritable(source.name(path), error);
  }
}
