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
  /** Set when the gateway could not be reached, and this is the last active bundle that it named. */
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
  onStale?: (error: unknown) => void;
}

export interface Client {
  /** Asks for each request. It never gives a candidate that the gateway has not just named. */
  resolve(key: string, fields?: Record<string, string>): Promise<Resolution>;
  observe(
    report: Report & { key: string; input?: Record<string, unknown>; shadow?: Report | undefined },
  ): Promise<{ id: string; counted: boolean }>;
  feedback(id: string, good: boolean): Promise<{ counted: boolean }>;
}

export function createClient({ url, agent, token, timeoutMs = 2000, onStale = console.warn }: ClientOptions): Client {
  let lastActive: Served | undefined;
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
      try {
        const path = `/v1/agents/${encodeURIComponent(agent)}/resolve?${new URLSearchParams({ ...fields, key })}`;
        const { version, digest, bundle, shadow, active } = await call<
          Served & { shadow: Served | null; active: Served }
        >(path);
        lastActive = active;
        return { version, digest, bundle, shadow, stale: false };
      } catch (error) {
        if (!lastActive) throw error;
        onStale(error);
        return { ...lastActive, shadow: null, stale: true };
      }
    },
    observe: (report) => call("/v1/observations", report),
    feedback: (id, good) => call("/v1/feedback", { id, good }),
  };
}
