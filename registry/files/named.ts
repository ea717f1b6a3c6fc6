import { resolve } from "node:path";
import * as z from "zod";
import type { Fields } from "../fields.ts";
import { JsonSchema } from "../json-schema.ts";
import { parse } from "../parse.ts";
import type { Source } from "./source.ts";
import { MB, readText } from "./text.ts";
import { readYaml } from "./yaml.ts";

const MAX_TEXT_BYTES = 16 * MB;

const FileName = z.strictObject({ file: z.string().min(1) });
export const TextOrFile = z.union([z.string(), FileName]);
export const SchemaOrFile = z.union([FileName, JsonSchema]);

/** The file that names others, which resolve from its folder. */
export interface Origin {
  source: Source;
  folder: string;
}

export async function inlineText({ source, folder }: Origin, text: z.infer<typeof TextOrFile>): Promise<string> {
  return typeof text === "string" ? text : readText(source, resolve(folder, text.file), MAX_TEXT_BYTES);
}

export async function inlineSchema({ source, folder }: Origin, schema: z.infer<typeof SchemaOrFile>): Promise<Fields> {
  if (typeof schema.file !== "string") return schema;
  const path = resolve(folder, schema.file);
  return parse(JsonSchema, (await readYaml(source, path, "settings")).value, source.name(path));
}
