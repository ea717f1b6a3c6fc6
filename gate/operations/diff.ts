import { isUtf8 } from "node:buffer";
import { structuredPatch } from "diff";
import * as z from "zod";
import { type Bundle, RecordedAnswer } from "../../registry/bundle.ts";
import { digestOf } from "../../registry/digest.ts";
import { isFields } from "../../registry/fields.ts";
import { readJsonObject, readObject } from "../../registry/store/objects.ts";
import type { Store } from "../../registry/store/store.ts";
import type { Version } from "../../registry/versions.ts";
import { resolveRef } from "../refs.ts";
import type { Workspace } from "../workspace.ts";

export interface Change {
  /** A key such as `params.temperature`, or `code.` and a file's path. */
  path: string;
  before: unknown;
  after: unknown;
  /** For text of several lines, a unified diff. */
  patch?: string[] | undefined;
}

export interface DiffResult {
  from: Version;
  to: Version;
  changes: Change[];
  next: string;
}

const MOST_EDITS = 2000;

export async function diff(workspace: Workspace, fromRef: string, toRef: string): Promise<DiffResult> {
  const { bundle: older, ...from } = await resolveRef(workspace, fromRef, toRef);
  const { bundle: newer, ...to } = await resolveRef(workspace, toRef, fromRef);
  const [before, after] = [flatten(older), flatten(newer)];
  const changes: Change[] = [];
  for (const path of new Set([...before.keys(), ...after.keys()])) {
    const [was, is] = [before.get(path), after.get(path)];
    if (JSON.stringify(was) === JSON.stringify(is)) continue;
    const texts = await Promise.all([was, is].map((value) => textOf(workspace.store, path, value)));
    const [old = "", now = ""] = texts;
    const hunks = texts.some((text) => text.includes("\n"))
      ? structuredPatch("", "", old, now, "", "", { context: 2, maxEditLength: MOST_EDITS })?.hunks
      : undefined;
    const patch = hunks?.flatMap(({ oldStart, newStart, lines }) => [`@@ -${oldStart} +${newStart} @@`, ...lines]);
    changes.push({ path, before: was ?? null, after: is ?? null, patch });
  }
  const named = ({ version, digest }: Version): Version => ({ version, digest });
  return { from: named(from), to: named(to), changes, next: `gate evaluate ${to.version} --baseline ${from.version}` };
}

function flatten(bundle: Bundle): Map<string, unknown> {
  const leaves = (value: unknown, path: string): [string, unknown][] =>
    isFields(value)
      ? Object.entries(value).flatMap(([key, inner]) => leaves(inner, path ? `${path}.${key}` : key))
      : [[path, value]];
  return new Map(leaves(bundle, ""));
}

/** What a value stands for, as lines. */
async function textOf(store: Store, path: string, value: unknown): Promise<string> {
  if (typeof value !== "string") return "";
  if (path === "output") return `${JSON.stringify(JSON.parse(value), null, 2)}\n`;
  if (path === "model.answers") {
    const answers = await readJsonObject(store, value, z.array(RecordedAnswer));
    return answers.map((answer) => `${JSON.stringify(answer)}\n`).join("");
  }
  if (!path.startsWith("code.")) return value;
  const body = await readObject(store, value);
  return isUtf8(body) ? body.toString() : digestOf(body);
}
