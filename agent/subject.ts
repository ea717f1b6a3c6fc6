import { addressOf, endpointHash } from "../models/endpoint.ts";
import { engineIdentity } from "../models/llama/machine.ts";
import { isHosted } from "../models/providers.ts";
import type { Environment } from "../models/secrets.ts";
import type { HttpBinding } from "../registry/agent-parts.ts";
import type { Bundle, Registered } from "../registry/bundle.ts";
import { modelsOf } from "../registry/bundle.ts";
import { countBindings } from "../registry/bundle-rules.ts";
import { canonicalJson, shortHash } from "../registry/digest.ts";
import { locate } from "../registry/errors.ts";
import { VARIABLE } from "../registry/secrets.ts";
import type { ServiceSpec } from "./tools/services.ts";

/** Raise it when a change to gate could change what a bundle does: stored trials then no longer count. */
const RUNTIME_VERSION = 1;

/** Names all that could change a bundle's trials under evaluation, apart from each case's own input. */
export function subjectOf(
  { digest, version, bundle }: Registered,
  services: readonly ServiceSpec[],
  env: Environment,
): string {
  const { tools = [], run } = bundle;
  // A tool's address may be unset where every case mocks it, and a started service has a new one each time.
  const isSet = ({ url }: HttpBinding): boolean => [...url.matchAll(VARIABLE)].every(([, name = ""]) => env[name]);
  const used = services.filter((service) => tools.some(({ name }) => service.tools.includes(name)));
  const liveReads = tools.filter(
    ({ name, effect }) => effect === "read" && !used.some((service) => service.tools.includes(name)),
  );
  const bindings = [...liveReads, ...used.filter(({ start }) => !start)].flatMap(({ http }) =>
    http && isSet(http) ? [http] : [],
  );
  try {
    const endpoints = [
      ...modelsOf(bundle)
        .filter(isHosted)
        .map((model) => endpointHash(addressOf(model, env), model.headers, env)),
      ...(modelsOf(bundle).some(({ provider }) => provider === "llama") ? [engineIdentity(env)] : []),
      ...bindings.map(({ url }) => endpointHash(url, undefined, env)),
      ...(run?.url ? [endpointHash(run.url, undefined, env)] : []),
    ];
    return shortHash(canonicalJson([digest, endpoints, used, RUNTIME_VERSION]));
  } catch (error) {
    throw locate(error, version);
  }
}

/** Whether something outside the bundle can change its behaviour over time. */
export function drifts(bundle: Bundle): boolean {
  return (
    bundle.run !== undefined ||
    modelsOf(bundle).some(isHosted) ||
    (bundle.tools ?? []).some((tool) => countBindings(tool) > 0)
  );
}
