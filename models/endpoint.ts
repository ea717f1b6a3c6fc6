import type { AnthropicSpec, OpenAiSpec } from "../registry/bundle.ts";
import { canonicalJson, shortHash } from "../registry/digest.ts";
import { badInput } from "../registry/errors.ts";
import { isCredential } from "../registry/secrets.ts";
import { type Environment, Secrets } from "./secrets.ts";

export type HostedSpec = OpenAiSpec | AnthropicSpec;

/** The address as the bundle gives it, which is safe to print. */
export function addressOf(spec: HostedSpec, env: Environment): string {
  return spec.baseUrl ?? (env.ANTHROPIC_BASE_URL ? "${ANTHROPIC_BASE_URL}" : "https://api.anthropic.com");
}

export function resolveUrl(address: string, secrets: Secrets): URL {
  const url = secrets.expand(address);
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw badInput("invalid_input", `${address} is not an http or https address.`);
  }
  const resolved = new URL(url);
  if (resolved.username || resolved.password) {
    const advice = 'Use a header instead: authorization: "Basic ${NAME}".';
    throw badInput("invalid_input", `${address} has a user name or password, which gate would not send. ${advice}`);
  }
  return resolved;
}

export function resolveHeaders(headers: Record<string, string> | undefined, secrets: Secrets): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers ?? {}).map(([name, value]) => [name.toLowerCase(), secrets.expand(value)]),
  );
}

/** A hash of where calls really go. Credentials are left out, so that a new key does not cost the stored trials. */
export function endpointHash(address: string, headers: Record<string, string> | undefined, env: Environment): string {
  const secrets = new Secrets(env);
  const url = resolveUrl(address, secrets);
  const query = [...url.searchParams].filter(([name]) => !isCredential(name));
  const routing = Object.fromEntries(Object.entries(headers ?? {}).filter(([name]) => !isCredential(name)));
  return shortHash(canonicalJson([url.origin, url.pathname, query, resolveHeaders(routing, secrets)]));
}
