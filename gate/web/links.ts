import { abbreviate } from "../../registry/wording.ts";

type Query = Record<string, string | number | undefined>;

/** A page's address under an agent. The API's addresses have the same form, after /v1. */
export function at({ agent }: { agent: string }, parts: (string | number)[] = [], query: Query = {}): string {
  const given = Object.entries(query).flatMap(([key, value]) => (value ? [[key, String(value)]] : []));
  const search = given.length > 0 ? `?${new URLSearchParams(given)}` : "";
  return `/agents/${[agent, ...parts].map(encodeURIComponent).join("/")}${search}`;
}

export function verdictLink(agent: { agent: string }, id: string, query?: Query): string {
  return at(agent, ["verdicts", abbreviate(id)], query);
}

/** A case's id is the user's text, such as "..", so it cannot be part of a path. */
export function caseLink(agent: { agent: string }, verdict: string, id: string): string {
  return at(agent, ["verdicts", abbreviate(verdict), "case"], { id });
}
