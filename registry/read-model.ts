import { resolve } from "node:path";
import { type ModelSpec, RecordedAnswer } from "./bundle.ts";
import type { LlamaFile, ModelFile } from "./bundle-format.ts";
import type { CapturedCode } from "./code.ts";
import { jsonObject, type StoredObject } from "./digest.ts";
import { badInput } from "./errors.ts";
import { isBlank, looseName, structured, toText } from "./fields.ts";
import type { Origin } from "./files/named.ts";
import { readRows } from "./files/rows.ts";
import { parse } from "./parse.ts";
import { quote } from "./wording.ts";

/** Exactly which weights a model has. `uri` is given where a commit has been added to it. */
export interface Pin {
  sha256: string;
  uri?: string | undefined;
}

/** Keeps a copy of a local model's weights. */
export type PinWeights = (model: LlamaFile, origin: Origin) => Promise<Pin>;

export interface Packing extends Origin {
  /** Gains the objects that the model needs. */
  captured: CapturedCode;
  pinWeights: PinWeights;
}

/** A model as it is stored. `visible` are the fields that its recorded answers can match on. */
export async function packModel(written: ModelFile, visible: readonly string[], packing: Packing): Promise<ModelSpec> {
  if (written.provider === "llama") {
    const { file: _path, ...settings } = written;
    return { ...settings, ...(await packing.pinWeights(written, packing)) };
  }
  if (written.provider !== "fixture") return written;
  const answers = written.file ? await readAnswers(packing, written.file, visible) : undefined;
  if (answers) packing.captured.objects.push(answers);
  const module = written.module && packing.captured.pathOf(written.module);
  return { provider: "fixture", answers: answers?.digest, module, price: written.price };
}

async function readAnswers(
  { source, folder }: Origin,
  file: string,
  visible: readonly string[],
): Promise<StoredObject> {
  const path = resolve(folder, file);
  const seen = new Set([...visible, "messages"].map(looseName));
  const answers: RecordedAnswer[] = [];
  for await (const { fields, at } of readRows(source, path)) {
    const lists = {
      when: structured(fields.when),
      calls: isBlank(fields.calls) ? undefined : structured(fields.calls),
    };
    const { when, calls, reply } = parse(RecordedAnswer, { ...fields, ...lists }, at);
    const unseen = Object.keys(when).find((name) => !seen.has(looseName(name)));
    if (unseen) {
      const advice = "Name it in the prompt, or list it under inputs.";
      throw badInput("invalid_input", `${at} matches on ${quote(unseen)}, which the bundle does not see. ${advice}`);
    }
    answers.push({ when, calls, reply: toText(reply) });
  }
  if (answers.length === 0) throw badInput("invalid_input", `${source.name(path)} has no recorded answers.`);
  return jsonObject(answers);
}
