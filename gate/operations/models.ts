import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { WeightsCache } from "../../models/llama/cache.ts";
import type { Watch } from "../../models/llama/hub.ts";
import { keepFile } from "../../models/llama/weights.ts";
import { LlamaSpec } from "../../registry/bundle.ts";
import { digestPrefix } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { parse } from "../../registry/parse.ts";
import { abbreviate, quote } from "../../registry/wording.ts";
import type { OpenOptions } from "../workspace.ts";
import { asArgument } from "./argument.ts";

/** Apache-2.0, about 1.1 GB in one file from its makers, and it answers without reasoning first. */
const SUGGESTED_MODEL = "hf:Qwen/Qwen2.5-1.5B-Instruct-GGUF/qwen2.5-1.5b-instruct-q4_k_m.gguf";

export type CacheOptions = Pick<OpenOptions, "cwd" | "env">;

export interface PullOptions extends CacheOptions, Watch {
  /** Weights with any other hash are refused. */
  sha256?: string | undefined;
}

export interface CachedModel {
  sha256: string;
  path: string;
  bytes: number;
  /** The hf: references, each with its commit, and the files that it came from. */
  sources: string[];
}

export interface PullResult extends CachedModel {
  /** A bundle's `model`, pinned. */
  model: { provider: "llama"; uri?: string; file?: string; sha256: string };
  next: string;
}

export interface ListModelsResult {
  folder: string;
  models: CachedModel[];
  suggested: string;
  next: string;
}

export interface VerifyModelsResult {
  ok: boolean;
  models: (CachedModel & { intact: boolean })[];
  next: string;
}

/** Puts an hf: model or a GGUF file in the cache, in place of any damaged copy. It needs no project. */
export async function pullModel(ref = SUGGESTED_MODEL, options: PullOptions = {}): Promise<PullResult> {
  const { env = process.env, cwd = "." } = options;
  const wanted = parse(LlamaSpec.shape.sha256.optional(), options.sha256, "sha256");
  const cache = new WeightsCache(env);
  const { sha256, pinned } = ref.startsWith("hf:")
    ? await (await import("../../models/llama/pull.ts")).pull(ref, wanted, env, options)
    : { sha256: await keepFile(resolve(cwd, ref), wanted, cache), pinned: undefined };
  return {
    ...(await describe(cache, sha256)),
    model: { provider: "llama", ...(pinned ? { uri: pinned } : { file: ref }), sha256 },
    next: compareCommand(sha256),
  };
}

export async function listModels({ env = process.env }: CacheOptions = {}): Promise<ListModelsResult> {
  const cache = new WeightsCache(env);
  const models = await Promise.all((await cache.hashes()).map((sha256) => describe(cache, sha256)));
  const next = models[0] ? compareCommand(models[0].sha256) : "gate models pull";
  return { folder: cache.folder, models, suggested: SUGGESTED_MODEL, next };
}

/** Reads every byte of the models named, or of all, whatever their sizes and times say. */
export async function verifyModels(refs: string[] = [], options: CacheOptions = {}): Promise<VerifyModelsResult> {
  const cache = new WeightsCache(options.env ?? process.env);
  const named = await Promise.all(refs.map((ref) => findCached(cache, ref, options.cwd)));
  const models: VerifyModelsResult["models"] = [];
  for (const sha256 of refs.length > 0 ? new Set(named) : await cache.hashes()) {
    models.push({ ...(await describe(cache, sha256)), intact: await cache.isIntact(sha256, true) });
  }
  if (models.length === 0) throw badInput("no_models", `${cache.folder} holds no models. Run gate models pull.`);
  const damaged = models.find(({ intact }) => !intact);
  return { ok: !damaged, models, next: damaged ? repairCommand(damaged) : "gate models list" };
}

/** The hash of the cached model that `ref` names, by its source or by the start of its hash. */
export async function findCached(cache: WeightsCache, ref: string, cwd = "."): Promise<string> {
  const prefix = digestPrefix(ref);
  const sources = (await cache.sources()).filter(({ source }) => source === ref || source === resolve(cwd, ref));
  const [found, another] = (await cache.hashes()).filter((hash) =>
    prefix ? hash.startsWith(prefix) : sources.some(({ sha256 }) => sha256 === hash),
  );
  if (another) throw badInput("ambiguous_ref", `${quote(ref)} names several models. Give more of one's SHA-256.`);
  if (!found) throw badInput("unknown_model", `${quote(ref)} is not in ${cache.folder}. Run gate models list.`);
  return found;
}

async function describe(cache: WeightsCache, sha256: string): Promise<CachedModel> {
  const own = (await cache.sources()).filter((source) => source.sha256 === sha256);
  const sources = [...new Set(own.map(({ source, pinned = source }) => pinned))].sort();
  return { sha256, path: cache.pathOf(sha256), bytes: (await stat(cache.pathOf(sha256))).size, sources };
}

function compareCommand(sha256: string): string {
  return `gate models compare bundle.yaml ${abbreviate(sha256)}`;
}

function repairCommand({ sources, sha256 }: CachedModel): string {
  const source = sources.find((name) => name.startsWith("hf:")) ?? sources[0] ?? "";
  return `gate models pull ${asArgument(source, "<file>")} --sha256 ${sha256}`;
}
