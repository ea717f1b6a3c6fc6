import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { digestOf } from "../../registry/digest.ts";
import { quote, suggest } from "../../registry/wording.ts";
import type { Endpoint, Granted, Hosted } from "./endpoint.ts";
import { HttpError } from "./http-error.ts";
import { type Holder, TOKEN_PREFIX, TokenRole } from "./tokens.ts";

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

/** A page on another site can make a browser call loopback, by its own name (DNS rebinding) or by ours. */
export function refuseForeign({ host = "", origin }: IncomingHttpHeaders, needsToken: boolean): void {
  if (!needsToken && !isLoopback(host.replace(/:\d+$/, ""))) {
    throw new HttpError(
      403,
      "foreign_host",
      "This gateway answers only to a loopback address. Behind a proxy, start it with --require-tokens.",
    );
  }
  // A browser sends no token by itself, so where one is needed another site has nothing to borrow.
  if (!needsToken && origin !== undefined && origin !== `http://${host}`) {
    throw new HttpError(403, "foreign_origin", "Pages from other origins may not call this gateway.");
  }
}

/** Who is calling. On loopback a call without one of gate's tokens is the operator's, since SDKs insist on some key. */
function identify(
  headers: IncomingHttpHeaders,
  tokens: ReadonlyMap<string, Holder>,
  operator: Holder | undefined,
): Holder | undefined {
  const token = /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1] ?? headers["x-api-key"]?.toString();
  return token?.startsWith(TOKEN_PREFIX) ? tokens.get(digestOf(token)) : operator;
}

export function may({ roles }: Holder, role: TokenRole): boolean {
  return roles.includes(role) || (role === "view" && roles.includes("release"));
}

/** The agents on which the caller has the endpoint's role. There is at least one. */
export function grant(
  hosted: readonly Hosted[],
  { headers }: IncomingMessage,
  { role }: Endpoint,
  needsToken: boolean,
): Granted[] {
  const known = hosted.flatMap(({ workspace, gateway, tokens, onceLive }) => {
    const operator = needsToken ? undefined : { name: workspace.actor, roles: TokenRole.options };
    const holder = identify(headers, tokens, operator);
    if (!holder) return [];
    const acting = holder.name === workspace.actor ? workspace : { ...workspace, actor: holder.name };
    return [{ workspace: acting, gateway, tokens, onceLive, holder }];
  });
  if (known.length === 0)
    throw new HttpError(
      401,
      "unauthorized",
      "A valid token is needed, as Authorization: Bearer. Make one with gate token create.",
    );
  const granted = known.filter(({ holder }) => may(holder, role));
  if (granted.length === 0) throw new HttpError(403, "forbidden", `This needs a token with the role ${role}.`);
  return granted;
}

export function pickAgent(granted: readonly Granted[], name: string | undefined): Granted {
  const found =
    name === undefined && granted.length === 1 ? granted[0] : granted.find(({ workspace }) => workspace.agent === name);
  if (found) return found;
  const names = granted.map(({ workspace }) => workspace.agent);
  throw new HttpError(
    404,
    "unknown_agent",
    `There is no agent ${quote(name ?? "")} here. ${suggest(name ?? "", names)}`,
  );
}
