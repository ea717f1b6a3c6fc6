import { dirname, resolve } from "node:path";
import { type Bundle, type ModelSpec, RecordedAnswer } from "./bundle.ts";
import { BundleFile, type LlamaFile } from "./bundle-format.ts";
import { captureCode } from "./code.ts";
import { jsonObject, type StoredObject } from "./digest.ts";
import { badInput, locate } from "./errors.ts";
import { looseName, toText } from "./fields.ts";
import { inlineSchema, inlineText, type Origin } from "./files/named.ts";
import { readRows } from "./files/rows.ts";
import type { Source } from "./files/source.ts";
import { readYaml } from "./files/yaml.ts";
import { compileSchema } from "./json-schema.ts";
import { parse } from "./parse.ts";
import { compileTemplate } from "./template.ts";
import { quote } from "./wording.ts";

/** A bundle, and every object that must be stored for it to run. */
export interface Packed {
  digest: string;
  bundle: Bundle;
  objects: StoredObject[];
}

/** Keeps a copy of a local model's weights, and gives their SHA-256. */
export type PinWeights = (model: LlamaFile, origin: Origin) => Promise<string>;

const HIDDEN_FIELDS = ["expected", "checks", "mocks"];

export async function readBundle(source: Source, path: string, pinWeights: PinWeights): Promise<Packed> {
  const file = parse(BundleFile, (await readYaml(source, path, "settings")).value, source.name(path));
  try {
    return await pack(file, { source, folder: dirname(path) }, pinWeights);
  } catch (error) {
    throw locate(error, source.name(path));
  }
}

/** The fields of a case that the bundle sees, sorted. */
export function visibleFields({ system, prompt, inputs }: Pick<Bundle, "system" | "prompt" | "inputs">): string[] {
  const named = [system, prompt].flatMap((text) => compileTemplate(text ?? "").fields);
  return [...new Set([...named, ...inputs])].sort();
}

async function pack(file: BundleFile, origin: Origin, pinWeights: PinWeights): Promise<Packed> {
  const system = file.system && (await inlineText(origin, file.system));
  const prompt = file.prompt && (await inlineText(origin, file.prompt));
  const inputs = [...new Set(file.inputs)].sort();
  const visible = visibleFields({ system, prompt, inputs });
  const hidden = visible.find((name) => HIDDEN_FIELDS.includes(looseName(name)));
  if (hidden) throw badInput("answer_leak", `it reads ${quote(hidden)}, which is for checks alone. Remove it.`);

  const output = file.output && (await inlineSchema(origin, file.output));
  if (output) await compileSchema(output);

  const written = file.model;
  const modules = written.provider === "fixture" && written.module ? [written.module] : [];
  const { code, objects, pathOf } = await captureCode(origin.source, origin.folder, modules, file.files);

  let model: ModelSpec;
  if (written.provider === "fixture") {
    const answers = written.file ? await readAnswers(origin, written.file, visible) : undefined;
    if (answers) objects.push(answers);
    const module = written.module && pathOf(written.module);
    model = { provider: "fixture", answers: answers?.digest, module, price: written.price };
  } else if (written.provider === "llama") {
    const { file: _path, ...settings } = written;
    model = { ...settings, sha256: await pinWeights(written, origin) };
  } else model = written;

  const deterministic = file.deterministic ?? (written.provider === "fixture" && written.deterministic !== false);
  const { params, limits } = file;
  const bundle = { model, system, prompt, params, output: JSON.stringify(output), inputs, limits, deterministic, code };
  const manifest = jsonObject(bundle);
  return { digest: manifest.digest, bundle, objects: [...objects, manifest] };
}

async function readAnswers({ source, folder }: Origin, file: string, visible: string[]): Promise<StoredObject> {
  const path = resolve(folder, file);
  const seen = new Set([...visible, "messages"].map(looseName));
  const answers: RecordedAnswer[] = [];
  for await (const { fields, at } of await readRows(source, path)) {
    const { when, reply } = parse(RecordedAnswer, fields, at);
    const unseen = Object.keys(when).find((name) => !seen.has(looseName(name)));
    if (unseen) {
      const advice = "Name it in the prompt, or list it under inputs.";
      throw badInput("invalid_input", `${at} matches on ${quote(unseen)}, which the bundle does not see. ${advice}`);
    }
    answers.push({ when, reply: toText(reply) });
  }
  if (answers.length === 0) throw badInput("invalid_input", `${source.name(path)} has no recorded answers.`);
  return jsonObject(answers);
}
