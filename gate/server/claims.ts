import type { Bundle } from "../../registry/bundle.ts";
import { canonicalJson } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { loadBundle } from "../../registry/versions.ts";
import type { Gateway } from "../../stages/gateway.ts";
import { versionOf } from "../../stages/release.ts";
import { readRelease, type Workspace } from "../workspace.ts";
import type { Hosted } from "./endpoint.ts";

/** What a chat request says of things that the bundle decides. */
export interface Claims {
  /** Each under the request's own name for it. */
  claims: { name: string; of: keyof typeof DECIDED; value: unknown }[];
  maxTokens: number | undefined;
}

const DECIDED = {
  system: ({ system }: Bundle) => system?.trim(),
  temperature: ({ params }: Bundle) => params.temperature,
  topP: ({ params }: Bundle) => params.topP,
  seed: ({ params }: Bundle) => params.seed,
  stop: ({ params }: Bundle) => params.stop,
  effort: ({ params }: Bundle) => params.effort,
  output: ({ output }: Bundle) => output && JSON.parse(output),
  tools: ({ tools = [] }: Bundle) =>
    tools
      .filter(({ client }) => client)
      .map(({ name }) => name)
      .sort(),
};

function conflictOf({ claims, maxTokens }: Claims, bundles: readonly Bundle[]): string | undefined {
  const clash = claims.find(
    ({ of, value }) =>
      value != null && !bundles.some((bundle) => canonicalJson(DECIDED[of](bundle)) === canonicalJson(value)),
  );
  if (clash)
    return `${clash.name} is decided by the agent's bundle, which says otherwise. Leave it out, or change the bundle.`;
  const least = Math.min(...bundles.map(({ params }) => params.maxTokens ?? 0));
  if (maxTokens === undefined || maxTokens >= least) return undefined;
  return `The limit on tokens is under the bundle's own, ${least}. Raise it, or change the bundle.`;
}

/**
 * A request may repeat what any bundle that has been live says. If only today's counted, an activation or a rollback
 * would fail every request of an app that was written for the other version.
 */
export async function refuseConflicts(claims: Claims, { gateway, onceLive }: Hosted): Promise<void> {
  const { active, candidate } = gateway.view;
  if (!active) return;
  const live = candidate ? [active.bundle, candidate.bundle] : [active.bundle];
  const conflict = conflictOf(claims, live) && conflictOf(claims, [...live, ...(await onceLive())]);
  if (conflict) throw badInput("conflicts_with_bundle", conflict);
}

/** Reads the store once for each generation, and only when asked. Without a lease, it gives what it last read. */
export function onceLive(workspace: Workspace, gateway: Gateway): Hosted["onceLive"] {
  const bundles = new Map<string, Bundle>();
  let reading: { generation: number; done: Promise<void> } | undefined;
  const read = async (): Promise<void> => {
    const release = await readRelease(workspace);
    for (const digest of [...release.tenures.keys(), ...release.takenDown.keys()]) {
      if (bundles.has(digest)) continue;
      bundles.set(digest, (await loadBundle(workspace.store, versionOf(release, digest))).bundle);
    }
  };
  return async () => {
    const { generation } = gateway.view;
    if (gateway.leaseMs === 0) return [...bundles.values()];
    if (reading?.generation !== generation) reading = { generation, done: read() };
    await reading.done.catch((error: unknown) => {
      reading = undefined;
      throw error;
    });
    return [...bundles.values()];
  };
}
