import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { replyTo } from "./workload.ts";

export const AGENT = "bench";
export const CONNECTIONS = 32;
const KEYS = 10_000;
const TICKET = "Ticket 0: I was charged twice this month, and would like one payment back.";
const REPLY = JSON.stringify(replyTo(TICKET));

/** Sends chat requests to one server. Any wrong reply fails the benchmark. */
export class Load {
  sent = 0;
  readonly #pool: Pool;

  constructor(url: string) {
    this.#pool = new Pool(new URL(url).origin, { connections: CONNECTIONS });
  }

  /** Keeps every connection busy, and gives the requests a second. */
  async flood(seconds: number): Promise<number> {
    const [before, startMs] = [this.sent, performance.now()];
    const work = async (): Promise<void> => {
      while (performance.now() - startMs < seconds * 1000) await this.#send();
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, work));
    return ((this.sent - before) * 1000) / (performance.now() - startMs);
  }

  /** Sends on schedule, whether or not earlier requests are answered, so that a stall counts against all that it delays. */
  async paced(perSecond: number, seconds: number): Promise<number[]> {
    const [latenciesMs, startMs]: [Promise<number>[], number] = [[], performance.now()];
    for (let index = 0; index < perSecond * seconds; index++) {
      const waitMs = startMs + (index * 1000) / perSecond - performance.now();
      if (waitMs > 0) await sleep(waitMs);
      const sentMs = performance.now();
      const latencyMs = this.#send().then(() => performance.now() - sentMs);
      // Reported below, once the schedule has ended.
      latencyMs.catch(() => {});
      latenciesMs.push(latencyMs);
    }
    return Promise.all(latenciesMs);
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }

  /** Uses undici's handler interface, so that the client takes as little of the machine as it can. */
  #send(): Promise<void> {
    const user = `user-${this.sent++ % KEYS}`;
    const body = JSON.stringify({ model: AGENT, user, messages: [{ role: "user", content: TICKET }] });
    return new Promise((resolve, reject) => {
      let [status, text] = [0, ""];
      this.#pool.dispatch(
        { path: "/v1/chat/completions", method: "POST", headers: { "content-type": "application/json" }, body },
        {
          onRequestStart() {},
          onResponseStart(_call, code) {
            status = code;
          },
          onResponseData(_call, chunk) {
            text += chunk;
          },
          onResponseEnd: () =>
            status === 200 && text.includes(REPLY) ? resolve() : reject(new Error(`${status}: ${text}`)),
          onResponseError: (_call, error) => reject(error),
        },
      );
    });
  }
}
