import type { Context } from "hono";
import type * as z from "zod";
import type { Gateway } from "../../stages/gateway.ts";
import type { Workspace } from "../workspace.ts";
import type { Metrics } from "./metrics.ts";
import type { Holder, TokenRole } from "./tokens.ts";

/** An agent that this server serves. */
export interface Hosted {
  workspace: Workspace;
  gateway: Gateway;
  tokens: ReadonlyMap<string, Holder>;
}

/** An agent, for a caller who may use it. Its workspace acts in the caller's name. */
export interface Granted extends Hosted {
  holder: Holder;
}

export interface Call<Body> {
  http: Context;
  body: Body;
  metrics: Metrics;
  /** The agent in the path, or the one named, if the caller has the endpoint's role on it. */
  agent(name?: string): Granted;
  /** All that the caller has the role on. */
  agents(): Granted[];
}

/** One route. The router and the OpenAPI document are both made from these. */
export interface Endpoint<Body = unknown> {
  method: "get" | "post";
  path: string;
  summary: string;
  role: TokenRole;
  body?: z.ZodType<Body>;
  query?: readonly string[];
  /** Anything but a Response is sent as JSON. */
  handle(call: Call<Body>): Promise<object> | object;
}

export function endpoint<Body>(definition: Endpoint<Body>): Endpoint {
  return definition as Endpoint;
}
