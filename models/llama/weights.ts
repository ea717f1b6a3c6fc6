import { createHash, randomUUID } from "node:crypto";
import { constants, createReadStream, existsSync } from "node:fs";
import { copyFile, mkdir, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { LlamaSpec } from "../../registry/bundle.ts";
import type { LlamaFile } from "../../registry/bundle-format.ts";
import { badInput, GateError, messageOf, outOfReach } from "../../registry/errors.ts";
import type { Origin } from "../../registry/files/named.ts";
import type { Environment } from "../secrets.ts";
import { loadLibrary } from "./library.ts";

/** Weights are too large for the store. They are kept by hash, so that overwriting a checkpoint changes no bundle. */
function cacheFolder(env: Environment): string {
  return resolve(env.GATE_MODELS_DIR || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "gate", "models"));
}

function cachedPath(env: Environment, sha256: string): string {
  return join(cacheFolder(env), `${sha256}.gguf`);
}

/** Puts the weights that a bundle file names in the cache, and gives their SHA-256. */
export async function pinWeights(model: LlamaFile, { source, folder }: Origin, env: Environment): Promise<string> {
  const { file, uri, sha256: pinned } = model;
  if (pinned && existsSync(cachedPath(env, pinned))) {
    // In the working tree, a file beside the pin may have been replaced by one that the user means to test.
    if (source.revision || !file || !existsSync(resolve(folder, file))) return pinned;
  }
  if (source.revision && file && !pinned) {
    const problem = `git cannot tell which weights ${file} held at ${source.revision}.`;
    throw badInput(
      "weights_not_pinned",
      `${problem} Give model.sha256 in the bundle, or name the baseline by version.`,
    );
  }
  refuseSplit(String(file ?? uri));
  if (!file) return keepDownload(String(uri), pinned, env);
  const path = resolve(folder, file);
  if (!existsSync(path)) throw badInput("file_not_found", `the weights ${file} do not exist.`);
  return keep(path, pinned, env);
}

/** The path of a registered bundle's weights, checked against their hash. */
export async function weightsPath({ sha256, uri }: LlamaSpec, env: Environment): Promise<string> {
  const path = cachedPath(env, sha256);
  if (!existsSync(path)) {
    const advice = "Register the bundle's file on this machine.";
    if (!uri) throw outOfReach("weights_missing", `The weights ${sha256} are not in ${cacheFolder(env)}. ${advice}`);
    await keepDownload(uri, sha256, env);
  } else if ((await hashWeights(path)) !== sha256) {
    throw outOfReach("weights_changed", `${path} was changed or cut off. Delete it, and register the bundle again.`);
  }
  return path;
}

/** The first part's hash would say nothing about the others. */
function refuseSplit(name: string): void {
  if (!/-\d{5}-of-(?!00001)\d{5}\.gguf(#|$)/.test(name)) return;
  const advice = "Join the parts with llama-gguf-split --merge, or choose a single file.";
  throw badInput("invalid_weights", `${name} is one part of a split model, which cannot be pinned. ${advice}`);
}

async function keepDownload(uri: string, pinned: string | undefined, env: Environment): Promise<string> {
  const path = await download(uri, env);
  try {
    refuseSplit(path);
    return await keep(path, pinned, env);
  } catch (error) {
    // A file that is there is never downloaded again, so a wrong one would fail every later attempt too.
    if (error instanceof GateError) await rm(path, { force: true });
    throw error;
  }
}

async function keep(path: string, pinned: string | undefined, env: Environment): Promise<string> {
  const sha256 = await hashWeights(path);
  if (pinned && sha256 !== pinned) {
    throw badInput("weights_changed", `the weights have SHA-256 ${sha256}, and the bundle says ${pinned}.`);
  }
  if (existsSync(cachedPath(env, sha256))) return sha256;
  await mkdir(cacheFolder(env), { recursive: true });
  const partial = join(cacheFolder(env), `${randomUUID()}.partial`);
  try {
    await copyFile(path, partial, constants.COPYFILE_FICLONE);
    await rename(partial, cachedPath(env, sha256));
  } finally {
    await rm(partial, { force: true });
  }
  return sha256;
}

async function hashWeights(path: string): Promise<string> {
  const hash = createHash("sha256");
  let magic: string | undefined;
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 22 })) {
    magic ??= chunk.toString("latin1", 0, 4);
    if (magic !== "GGUF") break;
    hash.update(chunk);
  }
  if (magic !== "GGUF") throw badInput("invalid_weights", `${path} is not a GGUF file.`);
  return hash.digest("hex");
}

async function download(uri: string, env: Environment): Promise<string> {
  const { resolveModelFile } = await loadLibrary();
  try {
    return await resolveModelFile(uri, {
      directory: join(cacheFolder(env), "downloads"),
      cli: false,
      endpoints: { huggingFace: env.HF_ENDPOINT },
      tokens: { huggingFace: env.HF_TOKEN },
    });
  } catch (error) {
    throw outOfReach("download_failed", `${uri} could not be downloaded: ${messageOf(error)}`, error);
  }
}
