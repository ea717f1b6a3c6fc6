import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type * as z from "zod";
import type { Bundle } from "../../registry/bundle.ts";
import type { Gateway } from "../../stages/gateway.ts";
import type { Workspace } from "../workspace.ts";
import type { Metrics } from "./metrics.ts";
import type { Holder, TokenRole } from "./tokens.ts";

/** An agent that this server serves. */
export interface Hosted {
  workspace: Workspace;
  gateway: Gateway;
  tokens: ReadonlyMap<string, Holder>;
  /** Every bundle that has been active or in a rollout. */
  onceLive(): Promise<Bundle[]>;
}

/** An agent, for a caller who may use it. Its workspace acts in the caller's name. */
export interface Granted extends Hosted {
  holder: Holder;
}

export interface Call<Body> {
  http: Context<{ Bindings: HttpBindings }>;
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
  /** What it answers with, for the OpenAPI document. */
  reply?: z.ZodType;
  /** The statuses besides 200 that come with that reply, and what each means. */
  statuses?: Record<number, string>;
  /** Whether it can answer with server-sent events. */
  streams?: boolean;
  query?: readonly string[];
  /** Anything but a Response is sent as JSON. */
  handle(call: Call<Body>): Promise<object> | object;
}

export function endpoint<Body>(definition: Endpoint<Body>): Endpoint {
  return definition as Endpoint;
}

/** Hono's own `json` builds a Headers object, which costs more than the rest of the reply. */
export function jsonResponse(body: object, status: number, headers?: Record<string, string>): Response {
  return new Response(JSON.stringify(body), { status, headers: { "content-type": "application/json", ...headers } });
}
