import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Answer, LiveRequest } from "../../stages/router.ts";
import type { Hosted } from "./endpoint.ts";

const BUCKETS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120];

/** What Prometheus reads. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #requests = new Counter({
    name: "gate_requests_total",
    help: "Live requests",
    labelNames: ["agent", "version", "outcome"],
    registers: [this.#registry],
  });
  readonly #seconds = new Histogram({
    name: "gate_request_seconds",
    help: "The agent's time",
    labelNames: ["agent", "version"],
    buckets: BUCKETS,
    registers: [this.#registry],
  });
  readonly #cost = new Counter({
    name: "gate_cost_usd_total",
    help: "Known cost of live requests",
    labelNames: ["agent", "version"],
    registers: [this.#registry],
  });
  readonly #state = {
    generation: this.#gauge("gate_generation", "The ledger generation being served"),
    lease: this.#gauge("gate_lease_seconds", "What is left of the lease; 0 means that no candidate is served"),
    share: this.#gauge("gate_canary_share", "The share of keys in the canary"),
  };

  /** Runs a request through an agent's router, and counts it. */
  async counted(
    { workspace: { agent }, gateway }: Hosted,
    key: string | undefined,
    request: LiveRequest,
  ): Promise<Answer> {
    const route = gateway.route(key, request.fields);
    const { version } = route.served;
    const labels = { agent, version };
    try {
      const answer = await gateway.router.run(gateway.view, route, request);
      const { outcome, latencyMs, costUsd } = answer.trace;
      this.#requests.inc({ agent, version, outcome });
      this.#seconds.observe(labels, latencyMs / 1000);
      if (costUsd) this.#cost.inc(labels, costUsd);
      return answer;
    } catch (error) {
      this.#requests.inc({ agent, version, outcome: "error" });
      throw error;
    }
  }

  async render(hosted: readonly Hosted[]): Promise<Response> {
    for (const {
      workspace: { agent },
      gateway,
    } of hosted) {
      const { generation, phase } = gateway.view;
      this.#state.generation.set({ agent }, generation);
      this.#state.lease.set({ agent }, gateway.leaseMs / 1000);
      this.#state.share.set({ agent }, phase?.stage === "canary" && gateway.leaseMs > 0 ? phase.share : 0);
    }
    return new Response(await this.#registry.metrics(), { headers: { "content-type": this.#registry.contentType } });
  }

  #gauge(name: string, help: string): Gauge<"agent"> {
    return new Gauge({ name, help, labelNames: ["agent"], registers: [this.#registry] });
  }
}
