import { randomUUID } from "node:crypto";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import * as z from "zod";
import { badInput, messageOf } from "../registry/errors.ts";
import { type Fields, isBlank } from "../registry/fields.ts";
import { type Row, readRows } from "../registry/files/rows.ts";
import type { Source } from "../registry/files/source.ts";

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

/** Replaces the file in one step, so that a crash cannot cost the rows that it had. */
export async function writeRows(source: Source, path: string, rows: readonly Fields[]): Promise<void> {
  const partial = `${path}.${randomUUID()}`;
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(partial, rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => undefined);
    throw badInput("unwritable_file", `${source.name(path)} cannot be written: ${messageOf(error)}`, error);
  }
}
