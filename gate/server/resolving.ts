import * as z from "zod";
import { addReportedSteps, OutsideReply } from "../../agent/outside-reply.ts";
import type { Trace } from "../../agent/trace.ts";
import { type Fields, pickFields, toText } from "../../registry/fields.ts";
import { type Attempt, newRunId } from "../../stages/observer.ts";
import type { Route, Served } from "../../stages/view.ts";
import { endpoint, type Granted } from "./endpoint.ts";
import * as replies from "./replies.ts";
import { Key, keyOf, RequestFields } from "./runs.ts";

const Reported = z.strictObject({
  digest: z.string(),
  output: z.unknown().optional(),
  error: z.string().optional(),
  latencyMs: z.number().nonnegative(),
  costUsd: z.number().nonnegative().optional(),
  steps: OutsideReply.shape.steps,
});

/** What an app that ran a bundle says of it, as the trace that gate would have made. */
function attemptOf(report: z.infer<typeof Reported>, id: string, { reader }: Served, fields: Fields): Attempt {
  const { output, error, latencyMs, costUsd, steps } = report;
  const fault = error !== undefined || output == null ? { label: "crash", message: error ?? "no output" } : undefined;
  const trace: Trace = {
    id,
    mode: "live",
    inputHash: "",
    output: fault ? null : toText(output),
    outcome: fault ? "fault" : "finish",
    fault,
    steps: [],
    opaque: !steps,
    costUsd,
    latencyMs,
  };
  addReportedSteps(trace, steps ?? []);
  return { trace, input: { fields: pickFields(fields, reader.fields), messages: [] } };
}

function resolution(
  { gateway }: Granted,
  key: string | undefined,
  fields: Fields,
): { route: Route; leaseSeconds: number } {
  return { route: gateway.route(key, fields), leaseSeconds: Math.ceil(gateway.leaseMs) / 1000 };
}

function described({ version, digest, bundle }: Served): object {
  return { version, digest, bundle };
}

const Evaluation = z.object({ context: z.looseObject({ targetingKey: Key }).default({}) });

function flagOf(granted: Granted, { context }: z.infer<typeof Evaluation>): object {
  const { route, leaseSeconds } = resolution(granted, context.targetingKey ?? undefined, context);
  const { version, digest } = route.served;
  const reason = route.evidence?.phase.stage === "canary" ? "SPLIT" : "STATIC";
  return { key: granted.workspace.agent, value: version, variant: version, reason, metadata: { digest, leaseSeconds } };
}

/** For an app that asks which bundle to use, and runs it itself. */
export const resolvingEndpoints = [
  endpoint({
    method: "get",
    path: "/v1/agents/:agent/resolve",
    summary:
      "The bundle for a key, for an app that runs it itself. Other parameters are fields for the stage's filter.",
    role: "run",
    query: ["key"],
    reply: replies.Resolution,
    handle(call) {
      const [granted, fields] = [call.agent(), call.http.req.query()];
      const { route, leaseSeconds } = resolution(granted, keyOf(call, fields.key), fields);
      const { generation, active = route.served } = granted.gateway.view;
      return {
        ...described(route.served),
        shadow: route.shadow ? described(route.shadow) : null,
        active: described(active),
        leaseSeconds,
        generation,
      };
    },
  }),
  endpoint({
    method: "post",
    path: "/v1/observations",
    summary: "Report a request that the app ran itself",
    role: "run",
    body: Reported.extend({
      agent: z.string(),
      key: Key,
      input: RequestFields.default({}),
      shadow: Reported.optional(),
    }),
    reply: replies.Observed,
    async handle({ agent, body, http }) {
      const { gateway, workspace } = agent(body.agent);
      const [{ view }, route] = [gateway, gateway.route(keyOf({ http }, body.key), body.input)];
      // A report on any bundle but the one that this key gets now would be evidence for the wrong arm.
      if (body.digest !== route.served.digest) return { id: newRunId({ served: route.served }), counted: false };
      const id = newRunId(route);
      const shadow =
        route.shadow && body.shadow?.digest === route.shadow.digest
          ? attemptOf(body.shadow, id, route.shadow, body.input)
          : undefined;
      if (route.shadow && !shadow) gateway.observer.leaveOut(view, "shed");
      const exchange = { view, route, fields: body.input, startedMs: workspace.now().getTime() };
      await gateway.observer.record({ ...exchange, ...attemptOf(body, id, route.served, body.input) }, shadow);
      return { id, counted: route.evidence !== undefined && (!route.shadow || shadow !== undefined) };
    },
  }),
  endpoint({
    method: "post",
    path: "/ofrep/v1/evaluate/flags/:agent",
    summary: "OpenFeature: the agent is a flag, and its value is the version for the targeting key",
    role: "run",
    body: Evaluation,
    reply: replies.Flag,
    handle: ({ agent, body }) => flagOf(agent(), body),
  }),
  endpoint({
    method: "post",
    path: "/ofrep/v1/evaluate/flags",
    summary: "OpenFeature: every agent",
    role: "run",
    body: Evaluation,
    reply: replies.Flags,
    handle: ({ agents, body }) => ({
      flags: agents()
        .filter(({ gateway }) => gateway.view.active)
        .map((one) => flagOf(one, body)),
    }),
  }),
];
