import { codeOf, messageOf } from "../registry/errors.ts";
import { clip } from "../registry/wording.ts";
import { ProviderError } from "./model.ts";
import type { Secrets } from "./secrets.ts";

/** The other end of a call: how to name it, and what to keep out of its error messages. */
export interface Peer {
  address: string;
  secrets: Secrets;
}

type HeaderReader = (name: string) => string | null | undefined;

const DROPPED = new Set(["ECONNRESET", "EPIPE", "UND_ERR_SOCKET", "UND_ERR_RES_CONTENT_LENGTH_MISMATCH"]);
const ADVICE: Record<number, string> = {
  401: "Check the API key.",
  402: "Check the account's balance.",
  403: "Check what the API key may use.",
  404: "Check the address and the model's name.",
  405: "Check the address.",
};

export function excerpt({ secrets }: Peer, body: string): string {
  // Scrubbed first: cutting the text might leave half a key that no longer matches.
  return clip(secrets.scrubError(body).replace(/\s+/g, " ").trim(), 300) || "(no body)";
}

export function statusFailure(peer: Peer, status: number, body: string, header: HeaderReader): ProviderError {
  const message = `${peer.address} answered ${status}: ${excerpt(peer, body)} ${ADVICE[status] ?? ""}`.trim();
  if (status in ADVICE || status < 400 || body.includes("insufficient_quota"))
    return new ProviderError("denied", message);
  if (status === 429 || status === 529) return new ProviderError("rateLimited", message, retryAfterMs(header));
  if (status >= 500 || status === 408 || status === 409) {
    return new ProviderError("transient", message, retryAfterMs(header));
  }
  return new ProviderError("rejected", message);
}

export function connectionFailure(peer: Peer, error: unknown): ProviderError {
  let cause = error;
  while (cause instanceof Error && cause.cause) cause = cause.cause;
  const kind = DROPPED.has(String(codeOf(cause))) ? "transient" : "unreachable";
  return new ProviderError(kind, `${peer.address} could not be reached: ${excerpt(peer, messageOf(cause))}.`);
}

export function unreadableAnswer(peer: Peer, body: string): ProviderError {
  return new ProviderError("transient", `${peer.address} gave an answer that gate cannot read: ${excerpt(peer, body)}`);
}

function retryAfterMs(header: HeaderReader): number | undefined {
  const [milliseconds, secondsOrDate] = [header("retry-after-ms"), header("retry-after")];
  const readings = [
    Number(milliseconds || Number.NaN),
    Number(secondsOrDate || Number.NaN) * 1000,
    Date.parse(secondsOrDate ?? "") - Date.now(),
  ];
  return readings.find((wait) => Number.isFinite(wait));
}
