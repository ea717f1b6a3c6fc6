import { basename, extname } from "node:path";
import { parse as parseYaml } from "yaml";
import * as z from "zod";
import { isFields } from "../../registry/fields.ts";
import { jsonIn } from "../../registry/json.ts";
import { compileTemplate } from "../../registry/template.ts";
import { attempt, dataOf, filesOf, type Job, listOf, requireKeys, textOf, Unsupported } from "./job.ts";
import { toLiquid } from "./template.ts";

export interface Prompt {
  name: string | undefined;
  system: string | undefined;
  prompt: string;
  /** The fields that it reads. */
  fields: string[];
}

const Turn = z.strictObject({ role: z.string(), content: z.string() });
const FILE_NAME = /^file:\/\/|^[^\s{]+\.(txt|md|j2|jsonl?|ya?ml|csv|py|[cm]?[jt]s)(:\w+)?$|^\w+:\/\/\S+$|^exec:/;

export async function importPrompts(job: Job, written: unknown, place: string): Promise<Prompt[]> {
  // promptfoo also takes a map from a file to its label.
  const entries = isFields(written) ? Object.entries(written).map(([raw, label]) => ({ raw, label })) : listOf(written);
  const prompts: Prompt[] = [];
  for (const [index, entry] of entries.entries()) {
    const at = `${place}[${index}]`;
    for (const { name, content } of (await attempt(job, at, () => contentsOf(job, entry))) ?? []) {
      const prompt = await attempt(job, at, () => toPrompt(name, content));
      if (prompt) prompts.push(prompt);
      if (prompt?.fields.length === 0) {
        job.notes.push({
          at,
          message: "It names no {{ variable }}, so every case sends the same text, as in promptfoo.",
        });
      }
    }
  }
  return prompts;
}

async function contentsOf(job: Job, entry: unknown): Promise<{ name: string | undefined; content: unknown }[]> {
  if (isFields(entry)) requireKeys(entry, ["id", "raw", "label", "display"]);
  const raw = isFields(entry) ? (entry.raw ?? entry.id) : entry;
  const label = isFields(entry) && typeof entry.label === "string" ? entry.label : undefined;
  if (typeof raw !== "string") throw new Unsupported("it is neither text nor a file.");
  if (!FILE_NAME.test(raw)) return [{ name: label, content: raw }];
  const contents = [];
  for (const path of await filesOf(job, raw)) {
    const extension = extname(path).toLowerCase();
    const name = label ?? basename(path, extname(path));
    if (/\.ya?ml$/.test(extension)) contents.push({ name, content: await dataOf(job, path) });
    else if (/\.(md|j2|json)$/.test(extension)) contents.push({ name, content: await textOf(job, path) });
    else if (extension === ".txt") {
      const parts = (await textOf(job, path)).split(/^[ \t]*---[ \t]*$/m).map((part) => part.trim());
      contents.push(...parts.filter(Boolean).map((content) => ({ name, content })));
    } else throw new Unsupported(`prompts in ${extension} files are not read. Use .txt, .md, .json or .yaml.`);
  }
  return contents;
}

function toPrompt(name: string | undefined, content: unknown): Prompt {
  const turns = z.array(Turn).safeParse(turnsOf(content)).data ?? [];
  if (!["user", "system user"].includes(turns.map(({ role }) => role).join(" "))) {
    throw new Unsupported("a bundle has one system and one user text. Put other turns in the cases' messages.");
  }
  const texts = turns.map((turn) => toLiquid(turn.content));
  const fields = texts.flatMap((text) => compileTemplate(text).fields);
  return { name, system: texts.at(-2), prompt: texts.at(-1) ?? "", fields };
}

function turnsOf(content: unknown): unknown {
  if (typeof content !== "string") return content;
  if (/^\s*(\[\s*\{|- role:)/.test(content)) {
    try {
      return jsonIn(content) ?? (content.trim().startsWith("-") ? parseYaml(content) : undefined);
    } catch {
      throw new Unsupported("its conversation is not valid YAML until its variables are filled in.");
    }
  }
  return [{ role: "user", content }];
}
