import { Bundle, type Registered } from "./bundle.ts";
import { appendRetrying, type Entry, type Ledger } from "./ledger.ts";
import type { Packed } from "./read-bundle.ts";
import { readJsonObject } from "./store/objects.ts";
import type { Store } from "./store/store.ts";

export interface Version {
  version: string;
  digest: string;
}

/** Each registered bundle by its digest, with the file that it first came from. */
export function versionsOf(entries: readonly Entry[]): Map<string, Version & { file: string }> {
  const events = entries.map(({ event }) => event).filter((event) => event.type === "registered");
  return new Map(events.map(({ bundle, version, file }) => [bundle, { version, digest: bundle, file }]));
}

/** Stores a bundle and numbers it. The same content gives the same version. */
export async function registerBundle(
  store: Store,
  ledger: Ledger,
  { digest, bundle, objects }: Packed,
  file: string,
): Promise<Registered & { isNew: boolean }> {
  // Objects go first: a crash between the two steps leaves unused objects, never a version without its content.
  if (!versionsOf(await ledger.read()).has(digest)) await store.putObjects(objects);
  const { version, event } = await appendRetrying(ledger, (entries) => {
    const versions = versionsOf(entries);
    const known = versions.get(digest);
    const version = known?.version ?? `v${versions.size + 1}`;
    return { version, event: known ? undefined : ({ type: "registered", bundle: digest, version, file } as const) };
  });
  return { version, digest, bundle, isNew: event !== undefined };
}

export async function loadBundle(store: Store, { version, digest }: Version): Promise<Registered> {
  return { version, digest, bundle: await readJsonObject(store, digest, Bundle) };
}
