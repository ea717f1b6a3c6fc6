import { createHmac } from "node:crypto";
import { resolveUrl } from "../models/endpoint.ts";
import { statusFailure } from "../models/http-failure.ts";
import { createRetrier } from "../models/retry.ts";
import { type Environment, Secrets } from "../models/secrets.ts";
import { createStopwatch } from "../models/stopwatch.ts";
import { messageOf } from "../registry/errors.ts";
import type { Fields } from "../registry/fields.ts";
import type { LiveSettings } from "./config.ts";

const TIMEOUT_MS = 3000;

/** Tells the team's endpoint of a change. A failure is reported and changes nothing: the ledger is the record. */
export async function sendWebhook(
  webhook: NonNullable<LiveSettings["webhook"]>,
  payload: Fields,
  env: Environment,
  warn: (message: string) => void,
): Promise<void> {
  const http = new (await import("../models/http.ts")).HttpClient(env);
  const peer = { address: "live.webhook.url", secrets: new Secrets(env) };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const body = JSON.stringify(payload);
    const signature =
      webhook.secretEnv && createHmac("sha256", peer.secrets.read(webhook.secretEnv)).update(body).digest("hex");
    const headers = {
      "content-type": "application/json",
      ...(signature && { "x-gate-signature": `sha256=${signature}` }),
    };
    const call = { url: resolveUrl(webhook.url, peer.secrets), method: "POST", headers, body };
    const stopwatch = createStopwatch(TIMEOUT_MS, signal);
    await createRetrier(signal)(stopwatch, async () => {
      const answer = await stopwatch.time((stop) => http.send(peer, call, stop));
      if (answer.status >= 300) throw statusFailure(peer, answer.status, answer.body, answer.header);
    });
  } catch (error) {
    warn(`The webhook was not delivered: ${messageOf(error)}`);
  } finally {
    await http.close();
  }
}
