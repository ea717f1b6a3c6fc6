import type { IncomingMessage } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { isDeeperThan, jsonIn, MAX_DEPTH } from "../../registry/fields.ts";
import { MB } from "../../registry/files/text.ts";
import { parse } from "../../registry/parse.ts";
import { quote, suggest } from "../../registry/wording.ts";
import { identify, may, refuseForeign } from "./access.ts";
import { browsingEndpoints } from "./browsing.ts";
import { chatCompletions } from "./chat-completions.ts";
import { controlEndpoints } from "./control.ts";
import { addDashboard } from "./dashboard.ts";
import type { Call, Endpoint, Granted, Hosted } from "./endpoint.ts";
import { asHttpError, errorBody, HttpError } from "./http-error.ts";
import { messages } from "./messages.ts";
import { Metrics } from "./metrics.ts";
import { openApiDocument } from "./openapi.ts";
import { runEndpoints } from "./runs.ts";
import { TokenRole } from "./tokens.ts";

const MAX_BODY_BYTES = 4 * MB;
const ENDPOINTS = [...runEndpoints, chatCompletions, messages, ...controlEndpoints, ...browsingEndpoints()];

type Env = { Bindings: HttpBindings };

export function createApp(hosted: readonly Hosted[], needsToken: boolean, log: (message: string) => void): Hono<Env> {
  const app = new Hono<Env>();
  const metrics = new Metrics();
  for (const endpoint of ENDPOINTS) {
    app[endpoint.method](endpoint.path, async (http) => {
      const { incoming, outgoing } = http.env;
      outgoing.setHeader("cache-control", "no-store");
      refuseForeign(incoming.headers, needsToken);
      // Who is calling is settled before their body is read.
      const granted = grant(hosted, incoming, endpoint, needsToken);
      const body = endpoint.body && parse(endpoint.body, await readBody(incoming), "The body");
      const call: Call<unknown> = {
        http,
        body,
        metrics,
        agents: () => granted,
        agent: (name) => pick(granted, name ?? http.req.param("agent")),
      };
      const answer = await endpoint.handle(call);
      return answer instanceof Response ? answer : http.json(answer);
    });
  }
  app.use(async (http, next) => {
    refuseForeign(http.env.incoming.headers, needsToken);
    await next();
  });
  app.get("/healthz", (http) =>
    http.json({ ok: true, store: hosted.every(({ gateway }) => gateway.leaseMs > 0) ? "reachable" : "unreachable" }),
  );
  app.get("/openapi.json", (http) => http.json(openApiDocument(ENDPOINTS)));
  addDashboard(app);
  app.notFound((http) =>
    failure(http, new HttpError(404, "not_found", "There is no such endpoint. /openapi.json lists them.")),
  );
  app.onError((error, http) => failure(http, asHttpError(error, log)));
  return app;
}

function failure(http: Context<Env>, error: HttpError): Response {
  const { status, code, message } = error;
  // gate has retried what was safe to. An SDK that tried again might repeat a write.
  const headers = status >= 500 ? { "x-should-retry": "false" } : undefined;
  if (!http.req.path.startsWith("/ofrep/")) return http.json(errorBody(error), status, headers);
  const errorCode =
    status === 404 || code === "nothing_active" ? "FLAG_NOT_FOUND" : status === 400 ? "INVALID_CONTEXT" : "GENERAL";
  return http.json(
    { key: http.req.path.split("/")[5], errorCode, errorDetails: message },
    errorCode === "FLAG_NOT_FOUND" ? 404 : status,
  );
}

/** The agents on which the caller has the endpoint's role. There is at least one. */
function grant(
  hosted: readonly Hosted[],
  { headers }: IncomingMessage,
  { role }: Endpoint,
  needsToken: boolean,
): Granted[] {
  const known = hosted.flatMap(({ workspace, gateway, tokens, onceLive }) => {
    const holder = identify(
      headers,
      tokens,
      needsToken ? undefined : { name: workspace.actor, roles: TokenRole.options },
    );
    return holder
      ? [
          {
            workspace: holder.name === workspace.actor ? workspace : { ...workspace, actor: holder.name },
            gateway,
            tokens,
            onceLive,
            holder,
          },
        ]
      : [];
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

function pick(granted: readonly Granted[], name: string | undefined): Granted {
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

function readBody(incoming: IncomingMessage): Promise<unknown> {
  const tooLarge = (): HttpError =>
    new HttpError(413, "too_large", `The body is over the limit of ${MAX_BODY_BYTES / MB} MB.`);
  if (Number(incoming.headers["content-length"]) > MAX_BODY_BYTES) throw tooLarge();
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    incoming.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) chunks.push(chunk);
      else reject(tooLarge());
    });
    incoming.on("error", () => reject(new HttpError(400, "invalid_input", "The body did not arrive whole.")));
    incoming.on("end", () => {
      const value = size === 0 ? {} : jsonIn(Buffer.concat(chunks).toString());
      if (value !== undefined && !isDeeperThan(value, MAX_DEPTH)) resolve(value);
      else
        reject(new HttpError(400, "invalid_input", `The body must be JSON, nested at most ${MAX_DEPTH} levels deep.`));
    });
  });
}
