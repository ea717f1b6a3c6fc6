// For apps that run a bundle themselves. It loads nothing else of gate's.
import type { Bundle } from "../registry/bundle.ts";

export interface Served {
  version: string;
  digest: string;
  bundle: Bundle;
}

export interface Resolution extends Served {
  /** A candidate to run as well, after the reply has gone, with no writes. */
  shadow: Served | null;
  /** Set when no answer with a lease came, and this is the last active bundle that the gateway named. */
  stale: boolean;
}

export interface Report {
  digest: string;
  output?: unknown;
  error?: string;
  latencyMs: number;
  costUsd?: number;
  steps?: unknown[];
}

export interface ClientOptions {
  url: string;
  agent: string;
  token?: string | undefined;
  timeoutMs?: number;
  /** Told when an answer is stale, and why. */
  onStale?: (error: Error) => void;
}

export interface Client {
  /** Call it for each request. It gives a candidate only under a lease that still runs. */
  resolve(key: string, fields?: Record<string, string>): Promise<Resolution>;
  observe(
    report: Report & { key: string; input?: Record<string, unknown>; shadow?: Report | undefined },
  ): Promise<{ id: string; counted: boolean }>;
  feedback(id: string, good: boolean): Promise<{ counted: boolean }>;
}

interface Resolved extends Served {
  shadow: Served | null;
  active: Served;
  leaseSeconds: number;
  generation: number;
}

export function createClient(options: ClientOptions): Client {
  const { url, agent, token, timeoutMs = 2000, onStale = ({ message }) => console.warn(message) } = options;
  let newest: Resolved | undefined;
  async function call<T>(path: string, body?: object): Promise<T> {
    const response = await fetch(`${url.replace(/\/$/, "")}${path}`, {
      method: body ? "POST" : "GET",
      headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
      body: body && JSON.stringify({ agent, ...body }),
      signal: AbortSignal.timeout(timeoutMs),
    });
    if (!response.ok) throw new Error(`gate answered ${response.status}: ${await response.text()}`);
    return response.json() as Promise<T>;
  }
  return {
    async resolve(key, fields = {}) {
      const path = `/v1/agents/${encodeURIComponent(agent)}/resolve?${new URLSearchParams({ ...fields, key })}`;
      const askedMs = performance.now();
      try {
        const answer = await call<Resolved>(path);
        // Answers can overtake each other, and an older one must not bring back a bundle that was rolled back.
        if (answer.generation >= (newest?.generation ?? 0)) newest = answer;
        const { version, digest, bundle, shadow, leaseSeconds } = answer;
        if (performance.now() - askedMs >= leaseSeconds * 1000) throw new Error("the gateway's lease has run out");
        return { version, digest, bundle, shadow, stale: false };
      } catch (cause) {
        if (!newest) throw cause;
        const why = cause instanceof Error ? cause.message : String(cause);
        const problem = `${agent} could not be refreshed (${why}). It serves ${newest.active.version}, and no candidate.`;
        onStale(new Error(problem, { cause }));
        return { ...newest.active, shadow: null, stale: true };
      }
    },
    observe: (report) => call("/v1/observations", report),
    feedback: (id, good) => call("/v1/feedback", { id, good }),
  };
}
