import type { HttpBindings } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { parse } from "../../registry/parse.ts";
import { grant, pickAgent, refuseForeign } from "./access.ts";
import { readBody } from "./body.ts";
import { browsingEndpoints } from "./browsing.ts";
import { chatCompletions } from "./chat-completions.ts";
import { controlEndpoints } from "./control.ts";
import { addDashboard } from "./dashboard.ts";
import type { Call, Hosted } from "./endpoint.ts";
import { asHttpError, errorBody, HttpError } from "./http-error.ts";
import { messages } from "./messages.ts";
import { Metrics } from "./metrics.ts";
import { openApiDocument } from "./openapi.ts";
import { resolvingEndpoints } from "./resolving.ts";
import { runEndpoints } from "./runs.ts";

const ENDPOINTS = [
  ...runEndpoints,
  ...resolvingEndpoints,
  chatCompletions,
  messages,
  ...controlEndpoints,
  ...browsingEndpoints(),
];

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
        agent: (name) => pickAgent(granted, name ?? http.req.param("agent")),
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
