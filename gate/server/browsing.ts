import * as z from "zod";
import { parse } from "../../registry/parse.ts";
import { CaseQuery, VerdictCases } from "../operations/cases.ts";
import { standings } from "../operations/standings.ts";
import { pastEvidence, timeline } from "../operations/timeline.ts";
import { StoredRef } from "./control.ts";
import { type Endpoint, endpoint } from "./endpoint.ts";

const Generation = z.coerce.number().int().positive();

/** What the dashboard reads, beyond what the commands give. */
export function browsingEndpoints(): Endpoint[] {
  const cases = new VerdictCases();
  return [
    endpoint({
      method: "get",
      path: "/v1/agents/:agent/timeline",
      summary: "The ledger in words, newest first",
      role: "view",
      handle: ({ agent }) => timeline(agent().workspace),
    }),
    endpoint({
      method: "get",
      path: "/v1/agents/:agent/evidence/:generation",
      summary: "What live traffic showed in the stage that began at this generation",
      role: "view",
      handle: ({ agent, http: { req } }) =>
        pastEvidence(agent().workspace, parse(Generation, req.param("generation"), "generation")),
    }),
    endpoint({
      method: "get",
      path: "/v1/agents/:agent/verdicts/:id/cases",
      summary: "A page of a verdict's cases",
      role: "view",
      query: Object.keys(CaseQuery.shape),
      handle: ({ agent, http: { req } }) =>
        cases.page(agent().workspace, parse(StoredRef, req.param("id"), "id"), parse(CaseQuery, req.query(), "query")),
    }),
    endpoint({
      method: "get",
      path: "/v1/agents/:agent/verdicts/:id/breakdown",
      summary: "How many cases each filter has, and the interval of each class, tag, metric and label",
      role: "view",
      handle: ({ agent, http: { req } }) => cases.breakdown(agent().workspace, parse(StoredRef, req.param("id"), "id")),
    }),
    endpoint({
      method: "get",
      path: "/v1/agents/:agent/standings",
      summary: "Score, latency and cost of the bundles that were judged on one suite against one baseline",
      role: "view",
      query: ["field"],
      handle: ({ agent, http: { req } }) => standings(agent().workspace, req.query("field")),
    }),
  ];
}
