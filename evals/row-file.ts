import { randomUUID } from "node:crypto";
import { chmod, mkdir, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { Readable } from "node:stream";
import * as z from "zod";
import { badInput, messageOf } from "../registry/errors.ts";
import { type Fields, isBlank } from "../registry/fields.ts";
import { withField } from "../registry/files/json-text.ts";
import { type Row, readRows } from "../registry/files/rows.ts";
import type { Source } from "../registry/files/source.ts";
import { readBytes } from "../registry/files/text.ts";

/** The name of a file in the user's repository that gate writes. */
export const JsonLinesName = z.string().regex(/\.jsonl$/i, "must end in .jsonl");

export async function filledRows(source: Source, path: string): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const row of await readRows(source, path)) if (!Object.values(row.fields).every(isBlank)) rows.push(row);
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
  for await (const row of await readRows(snapshot, path)) rows.push(row);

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
    save: () => replaceFile(source, path, mark + above + lines.map(ended).join("")),
  };
}

export function setField(line: Line, name: string, value: unknown): void {
  line.text = withField(line.text, name, value);
}

/** Replaces the file in one step, so that a crash cannot cost the rows that it had. A link to it stays a link. */
async function replaceFile(source: Source, path: string, text: string): Promise<void> {
  const exists = await source.has(path);
  const target = exists ? await realpath(path) : path;
  const partial = `${target}.${randomUUID()}`;
  try {
    await mkdir(dirname(target), { recursive: true });
    await writeFile(partial, text);
    if (exists) await chmod(partial, (await stat(target)).mode);
    await rename(partial, target);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => undefined);
    throw badInput("unwritable_file", `${source.name(path)} cannot be written: ${messageOf(error)}`, error);
  }
}
