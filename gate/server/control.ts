import * as z from "zod";
import { parse } from "../../registry/parse.ts";
import { decide } from "../operations/approve.ts";
import { diff } from "../operations/diff.ts";
import { log } from "../operations/log.ts";
import { promote } from "../operations/promote.ts";
import { rollback } from "../operations/rollback.ts";
import { show } from "../operations/show.ts";
import { status } from "../operations/status.ts";
import { withCurrentProject } from "../workspace.ts";
import { type Call, endpoint } from "./endpoint.ts";

/** Never a file or a revision: a bundle can run code, so no endpoint registers one. */
export const StoredRef = z
  .string()
  .regex(/^(v\d+|active|(sha256:)?[0-9a-f]{4,64})$/, "must be a version, a digest or active");
const ShownRef = z.union([StoredRef, z.string().regex(/^run_\w+$/)]);
const Acting = z.strictObject({
  reason: z.string().max(2000).optional(),
  generation: z.int().nonnegative().optional(),
});

function changed({ http }: Call<unknown>, result: { outcome: string }): Response {
  return http.json(result, result.outcome === "refused" ? 409 : result.outcome === "waiting" ? 202 : 200);
}

export const controlEndpoints = [
  endpoint({
    method: "get",
    path: "/v1/agents",
    summary: "The status of each agent, and who the caller is to it",
    role: "view",
    handle: async ({ agents }) => ({
      agents: await Promise.all(
        agents().map(async ({ workspace, holder }) => ({ ...(await status(workspace)), caller: holder })),
      ),
    }),
  }),
  endpoint({
    method: "get",
    path: "/v1/agents/:agent/status",
    summary: "As gate status",
    role: "view",
    handle: ({ agent }) => status(agent().workspace),
  }),
  endpoint({
    method: "get",
    path: "/v1/agents/:agent/log",
    summary: "As gate log",
    role: "view",
    handle: ({ agent }) => log(agent().workspace),
  }),
  endpoint({
    method: "get",
    path: "/v1/agents/:agent/show/:ref",
    summary: "As gate show",
    role: "view",
    query: ["case"],
    handle: ({ agent, http: { req } }) =>
      show(agent().workspace, parse(ShownRef, req.param("ref"), "ref"), { case: req.query("case") }),
  }),
  endpoint({
    method: "get",
    path: "/v1/agents/:agent/diff/:from/:to",
    summary: "As gate diff",
    role: "view",
    handle: ({ agent, http: { req } }) =>
      diff(agent().workspace, parse(StoredRef, req.param("from"), "from"), parse(StoredRef, req.param("to"), "to")),
  }),
  endpoint({
    method: "post",
    path: "/v1/agents/:agent/promote",
    summary: "As gate promote. 202 means that it waits, and 409 that it was refused.",
    role: "release",
    body: Acting.extend({ ref: StoredRef, override: z.boolean().optional() }),
    async handle(call) {
      const [{ workspace, gateway }, { body }] = [call.agent(), call];
      return changed(call, await promote(await withCurrentProject(workspace), body.ref, body, gateway.controller));
    },
  }),
  endpoint({
    method: "post",
    path: "/v1/agents/:agent/rollback",
    summary: "As gate rollback",
    role: "release",
    body: Acting.extend({ ref: StoredRef.optional(), to: StoredRef.optional() }),
    handle: async (call) => changed(call, await rollback(call.agent().workspace, call.body)),
  }),
  ...(["approve", "reject"] as const).map((name) =>
    endpoint({
      method: "post",
      path: `/v1/agents/:agent/${name}`,
      summary: `As gate ${name}`,
      role: "release",
      body: Acting.extend({ id: StoredRef }),
      async handle(call) {
        const { workspace, gateway } = call.agent();
        return changed(
          call,
          await decide(
            await withCurrentProject(workspace),
            call.body.id,
            name === "approve",
            call.body,
            gateway.router.runtime,
          ),
        );
      },
    }),
  ),
  endpoint({
    method: "get",
    path: "/metrics",
    summary: "For Prometheus",
    role: "view",
    handle: ({ metrics, agents }) => metrics.render(agents()),
  }),
];
