import { resolve } from "node:path";
import { GateError } from "../../registry/errors.ts";
import { type Fields, isFields } from "../../registry/fields.ts";
import type { Source } from "../../registry/files/source.ts";
import { filesFor } from "../../registry/files/source.ts";
import { MB, readText } from "../../registry/files/text.ts";
import { readYaml } from "../../registry/files/yaml.ts";

/** Something to say about one place in the other tool's files. */
export interface Remark {
  at: string;
  message: string;
}

/** One import in progress. */
export interface Job {
  source: Source;
  /** The folder of the configuration, from which it names files. */
  folder: string;
  /** Where the project will be. */
  target: string;
  /** What could not be carried over. */
  left: Remark[];
  /** What was carried over with a difference, or decides no result. */
  notes: Remark[];
  /** The files to write, by name. */
  files: Map<string, string>;
}

/** Thrown for a part that gate has no equal of. The message completes "… was not imported: ". */
export class Unsupported extends Error {}

/** Runs one part of the import. If it cannot be done, that is listed and the rest goes on. */
export async function attempt<T>(job: Job, at: string, work: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Unsupported || (error instanceof GateError && error.blame === "input"))) throw error;
    job.left.push({ at, message: error.message.replace(/\n\s*/g, "; ") });
    return undefined;
  }
}

/** The keys that are set and not among `known`. */
export function otherKeys(fields: Fields, known: readonly string[]): string[] {
  const isEmpty = (value: unknown): boolean => value == null || (isFields(value) && Object.keys(value).length === 0);
  return Object.keys(fields).filter((key) => !known.includes(key) && !isEmpty(fields[key]));
}

export function requireKeys(fields: Fields, known: readonly string[]): void {
  const others = otherKeys(fields, known);
  if (others.length > 0) throw new Unsupported(`gate has no equal of its ${others.join(" and ")}.`);
}

export function isFileRef(value: unknown): value is `file://${string}` {
  return typeof value === "string" && value.startsWith("file://");
}

export function pathOf({ folder }: Job, named: string): string {
  return resolve(folder, named.replace(/^file:\/\//, ""));
}

export const CODE_FILE = /\.(py|rb|go|sh|[cm]?[jt]s)(:[\w.]+)?$/;

/** The files that a name or a glob stands for. */
export async function filesOf(job: Job, named: string): Promise<string[]> {
  if (CODE_FILE.test(named)) throw new Unsupported("it is made by a program, and the import runs none.");
  if (/^(?!file:)\w+:\/\//.test(named)) throw new Unsupported("it is not a local file. Save it as one.");
  const literal = pathOf(job, named);
  const paths = await filesFor(job.source, literal, job.folder);
  if (paths.length === 0) throw new Unsupported(`${job.source.name(literal)} matches no file.`);
  return paths;
}

export function textOf({ source }: Job, path: string): Promise<string> {
  return readText(source, path, 16 * MB);
}

export async function dataOf({ source }: Job, path: string): Promise<unknown> {
  return (await readYaml(source, path, "foreign")).value;
}

export function listOf(value: unknown): unknown[] {
  return value == null ? [] : [value].flat();
}
