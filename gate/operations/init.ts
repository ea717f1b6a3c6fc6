import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { packagePath } from "../../registry/package-root.ts";
import { type SchemaName, schemaComment, schemaFiles } from "../editor-schemas.ts";
import { writeNamed, writeNew } from "../write-files.ts";

export interface InitResult {
  folder: string;
  files: string[];
  next: string;
}

const FILES = ["gate.yaml", "cases.jsonl", "bundle.yaml", "system.md", "candidate.yaml", "responder.mjs"];

/** Writes a small project that works with no key or server. It overwrites nothing. */
export async function init(named = "."): Promise<InitResult> {
  const folder = resolve(named);
  const files = new Map<string, string>();
  for (const file of FILES) {
    const schema: SchemaName = file === "gate.yaml" ? "gate" : "bundle";
    const text = await readFile(packagePath("fixtures", "support", file), "utf8");
    files.set(file, file.endsWith(".yaml") ? schemaComment(schema, "") + text : text);
  }
  for (const [name, text] of schemaFiles()) files.set(name, text);
  await writeNew(folder, files, "init", "gate init <folder>");
  return { folder, files: [...files.keys()], next: "gate evaluate candidate.yaml --baseline bundle.yaml" };
}

/** Writes the editor's schemas for this version of gate, over any that are there. */
export async function writeSchemas(named = "."): Promise<InitResult> {
  const [folder, files] = [resolve(named), schemaFiles()];
  for (const [name, text] of files) await writeNamed(join(folder, name), text);
  return { folder, files: [...files.keys()], next: "gate status" };
}
