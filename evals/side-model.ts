import * as z from "zod";
import type { Runtime } from "../agent/runtime.ts";
import type { Environment } from "../models/secrets.ts";
import { createStopwatch } from "../models/stopwatch.ts";
import { DEFAULT_TIMEOUT_MS, Limits, type ModelSpec, Params, responderOf, seedUnder } from "../registry/bundle.ts";
import { ModelFile } from "../registry/bundle-format.ts";
import { checkParams } from "../registry/bundle-rules.ts";
import { type Code, captureCode } from "../registry/code.ts";
import type { StoredObject } from "../registry/digest.ts";
import type { Fields } from "../registry/fields.ts";
import type { Origin } from "../registry/files/named.ts";
import { jsonIn } from "../registry/json.ts";
import { type PinWeights, packModel } from "../registry/read-model.ts";

/** The keys of a model that works for gate, as a judge or a writer of cases, and is not the one under test. */
export const SideModelKeys = z.strictObject({
  model: ModelFile,
  params: Params.optional(),
  timeoutMs: Limits.shape.timeoutMs,
});
export type SideModelKeys = z.infer<typeof SideModelKeys>;

export interface SideModel {
  /** All that decides its answers. */
  identity: { model: ModelSpec; params: Params; code: Code };
  objects: StoredObject[];
  open(runtime: Runtime): Promise<Ask>;
}

export interface Question {
  system: string;
  /** Sent as JSON, so that no text in it can pass for part of the instructions. A fixture gets it as its input. */
  data: Fields;
  schema: Fields;
  seed: number;
}

export interface Answer {
  text: string;
  /** Undefined unless the whole of a finished reply is JSON. */
  json: unknown;
  costUsd: number | undefined;
}

export type Ask = (question: Question) => Promise<Answer>;

/** `visible` are the keys of a question's data, on which recorded answers can match. */
export async function packSideModel(
  { model: written, params = {}, timeoutMs = DEFAULT_TIMEOUT_MS }: SideModelKeys,
  visible: readonly string[],
  origin: Origin,
  env: Environment,
): Promise<SideModel> {
  checkParams(written.provider, params);
  const responder = responderOf(written);
  const captured = await captureCode(origin.source, origin.folder, responder ? [responder] : []);
  const keepWeights: PinWeights = async (file) =>
    (await import("../models/llama/weights.ts")).pinWeights(file, origin, env);
  // With a hash given, the weights are not touched until a call is due, so stored decisions replay without them.
  const pinWeights: PinWeights = async (file) => (file.sha256 ? { sha256: file.sha256 } : keepWeights(file, origin));
  const model = await packModel(written, visible, { ...origin, captured, pinWeights });
  const { code, objects } = captured;
  const module = responderOf(model);

  async function open(runtime: Runtime): Promise<Ask> {
    if (written.provider === "llama" && written.sha256) await keepWeights(written, origin);
    const outfit = await runtime.outfit({ code, exports: module ? [{ module }] : [] }, objects);
    const opened = await outfit.model(model, params);
    return async ({ system, data, schema, seed }) => {
      const { text, stop, usage } = await opened.model.complete(
        {
          system,
          messages: [{ role: "user", content: JSON.stringify(data) }],
          output: schema,
          seed: seedUnder(params, seed),
          tools: [],
          script: { input: data, seen: () => ({}), step: 0 },
        },
        createStopwatch(timeoutMs, runtime.cancelled),
      );
      const bare = /^```(?:json)?\s(.*)```$/s.exec(text.trim())?.[1] ?? text;
      const costUsd = model.provider === "fixture" && !model.price ? 0 : usage && opened.pricer?.(usage);
      return { text: bare, json: stop === "finished" ? jsonIn(bare) : undefined, costUsd };
    };
  }
  return { identity: { model, params, code }, objects, open };
}
