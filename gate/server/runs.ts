import * as z from "zod";
import { findRun } from "../../stages/actions.ts";
import { isRunId } from "../../stages/observer.ts";
import { liveRequest, replyOf } from "../operations/run.ts";
import { type Call, endpoint, jsonResponse } from "./endpoint.ts";
import { HttpError } from "./http-error.ts";
import * as replies from "./replies.ts";

export const Key = z.union([z.string().max(1000), z.number().transform(String)]).nullish();
export const RequestFields = z.record(z.string(), z.unknown());

export function keyOf(
  { http }: Pick<Call<unknown>, "http">,
  ...given: (string | null | undefined)[]
): string | undefined {
  return http.env.incoming.headers["x-gate-key"]?.toString() || given.find(Boolean) || undefined;
}

export const runEndpoints = [
  endpoint({
    method: "post",
    path: "/v1/agents/:agent/runs",
    summary: "Run the agent. 202 means that the run is held for an approval.",
    role: "run",
    body: z.strictObject({ input: RequestFields, key: Key }),
    reply: replies.Run,
    statuses: { 202: "Held for an approval" },
    async handle(call) {
      const { served, trace } = await call.metrics.counted(
        call.agent(),
        keyOf(call, call.body.key),
        liveRequest(call.body.input, "input"),
      );
      const reply = replyOf(served, trace);
      return jsonResponse(reply, reply.action ? 202 : reply.error ? 502 : 200);
    },
  }),
  endpoint({
    method: "get",
    path: "/v1/agents/:agent/runs/:id",
    summary: "The reply of a run that was held",
    role: "run",
    reply: replies.StoredRun,
    async handle({ agent, http }) {
      const [{ workspace }, id = ""] = [agent(), http.req.param("id")];
      const run = isRunId(id) && (await findRun(workspace, id));
      if (!run) throw new HttpError(404, "unknown_run", "No run with that id was held or kept.");
      const isLate = run.state === "held" && run.untilMs <= workspace.now().getTime();
      return {
        ...replyOf({ version: run.version, digest: run.bundle }, run.trace),
        state: isLate ? "expired" : run.state,
      };
    },
  }),
  endpoint({
    method: "post",
    path: "/v1/feedback",
    summary: "Say later whether a run went well",
    role: "run",
    body: z.strictObject({
      agent: z.string().optional(),
      id: z.string().refine(isRunId, "is not a run's id"),
      good: z.boolean(),
    }),
    reply: replies.Counted,
    handle({ agent, body }) {
      const { gateway } = agent(body.agent);
      return { counted: gateway.observer.feedback(gateway.view, body.id, body.good) };
    },
  }),
];
