import { constants, existsSync } from "node:fs";
import { copyFile, rm } from "node:fs/promises";
import { resolve } from "node:path";
import type { LlamaSpec } from "../../registry/bundle.ts";
import type { LlamaFile } from "../../registry/bundle-format.ts";
import { badInput, outOfReach } from "../../registry/errors.ts";
import type { Origin } from "../../registry/files/named.ts";
import type { Pin } from "../../registry/read-model.ts";
import type { Environment } from "../secrets.ts";
import { hashFile, type Source, WeightsCache } from "./cache.ts";
import { refuseSplit, requireGguf, requireHash } from "./gguf.ts";
import type { Watch } from "./hub.ts";

/** Puts the weights that a bundle file names in the cache, and says exactly which they are. */
export async function pinWeights(
  { file, uri, sha256: pinned }: LlamaFile,
  { source, folder }: Origin,
  env: Environment,
  watch: Watch = {},
): Promise<Pin> {
  const cache = new WeightsCache(env);
  // In the working tree, a file beside the pin may have been replaced by one that the user means to test.
  const isReplaceable = !source.revision && file && existsSync(resolve(folder, file));
  if (pinned && !isReplaceable && cache.has(pinned)) return { sha256: pinned };
  if (source.revision && file && !pinned) {
    const problem = `git cannot tell which weights ${file} held at ${source.revision}.`;
    const advice = "Give model.sha256 in the bundle, or name the baseline by version.";
    throw badInput("weights_not_pinned", `${problem} ${advice}`);
  }
  if (file) return { sha256: await keepFile(resolve(folder, file), pinned, cache) };
  if (pinned) return { sha256: (await download(String(uri), pinned, env, watch)).sha256 };
  // A branch stays where it was when it was pulled, so that registering needs no network and gives one digest.
  const known = await cache.resolved(String(uri));
  const found =
    known && cache.has(known.sha256) ? known : await download(known?.pinned ?? String(uri), known?.sha256, env, watch);
  return { sha256: found.sha256, uri: found.pinned };
}

/** The path of a registered bundle's weights, checked against their hash. */
export async function weightsPath({ sha256, uri }: LlamaSpec, env: Environment): Promise<string> {
  const cache = new WeightsCache(env);
  const path = cache.pathOf(sha256);
  const advice = `Run gate models pull ${uri ?? "with the original file"}.`;
  if (!cache.has(sha256)) {
    if (!uri) throw outOfReach("weights_missing", `The weights ${sha256} are not in ${cache.folder}. ${advice}`);
    await download(uri, sha256, env, {});
  } else if (!(await cache.isIntact(sha256))) {
    throw outOfReach("weights_changed", `${path} was changed or cut off. ${advice}`);
  }
  return path;
}

/** Copies a file into the cache, in place of any damaged copy, and gives its SHA-256. */
export async function keepFile(path: string, pinned: string | undefined, cache: WeightsCache): Promise<string> {
  refuseSplit(path);
  if (!existsSync(path)) throw badInput("file_not_found", `the weights ${path} do not exist.`);
  await requireGguf(path);
  const sha256 = await cache.hashOf(path);
  requireHash(sha256, pinned);
  if (!(await cache.isIntact(sha256))) {
    const partial = await cache.partialPath();
    try {
      await copyFile(path, partial, constants.COPYFILE_FICLONE);
      // A trainer may have written its next checkpoint since the file was hashed.
      requireHash(await hashFile(partial), sha256);
      await cache.admit(partial, sha256);
    } finally {
      await rm(partial, { force: true });
    }
  }
  if (path !== cache.pathOf(sha256)) await cache.remember(`${path} ${sha256}`, { source: path, sha256 });
  return sha256;
}

async function download(uri: string, wanted: string | undefined, env: Environment, watch: Watch): Promise<Source> {
  return (await import("./pull.ts")).pull(uri, wanted, env, watch);
}
