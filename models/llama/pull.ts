import { rm } from "node:fs/promises";
import { shortHash } from "../../registry/digest.ts";
import { codeOf, outOfReach } from "../../registry/errors.ts";
import type { Environment } from "../secrets.ts";
import { hashFile, type Source, WeightsCache } from "./cache.ts";
import { requireGguf, requireHash } from "./gguf.ts";
import { downloadFailure, Hub, type HubFile, type Watch } from "./hub.ts";

/** Asks the hub what `uri` means now, and downloads that unless the cache has it. */
export async function pull(uri: string, wanted: string | undefined, env: Environment, watch: Watch): Promise<Source> {
  const cache = new WeightsCache(env);
  const hub = new Hub(env, watch);
  try {
    const file = await hub.resolve(uri);
    if (file.sha256) requireHash(file.sha256, wanted);
    const known = file.sha256 ?? wanted;
    const sha256 = known && (await cache.isIntact(known)) ? known : await fetchInto(cache, hub, file, wanted);
    const source = { source: uri, sha256, pinned: file.pinned };
    await cache.remember(uri, source);
    await cache.remember(file.pinned, { ...source, source: file.pinned });
    return source;
  } catch (error) {
    throw downloadFailure(uri, error, watch);
  } finally {
    await hub.close();
  }
}

async function fetchInto(cache: WeightsCache, hub: Hub, file: HubFile, wanted: string | undefined): Promise<string> {
  const known = file.sha256 ?? wanted;
  // With neither a hash nor a commit, nothing says that an earlier attempt was at the same bytes.
  const partial = await cache.partialPath(known ?? (file.commit && shortHash(file.pinned)));
  await hub.download(file, partial);
  try {
    const sha256 = await hashFile(partial);
    if (file.sha256 && sha256 !== file.sha256) {
      throw outOfReach("download_failed", "what arrived does not have the hub's SHA-256. Pull it again.");
    }
    requireHash(sha256, wanted);
    await requireGguf(partial, file.pinned);
    await cache.admit(partial, sha256);
    return sha256;
  } catch (error) {
    // Another process finished the same download first.
    if (codeOf(error) === "ENOENT" && known && (await cache.isIntact(known))) return known;
    await rm(partial, { force: true });
    throw error;
  }
}
