import type { ContentfulStatusCode } from "hono/utils/http-status";
import { GateError, messageOf } from "../../registry/errors.ts";

export class HttpError extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

const STATUSES: Record<string, ContentfulStatusCode> = {
  unknown_ref: 404,
  unknown_case: 404,
  unknown_run: 404,
  nothing_active: 409,
  rate_limited: 429,
  store_unavailable: 503,
};

/** A caller is told of its own mistakes. What went wrong behind the gateway is for the log, and may name its insides. */
export function asHttpError(error: unknown, log: (message: string) => void): HttpError {
  if (error instanceof HttpError) return error;
  if (error instanceof GateError && error.blame === "input")
    return new HttpError(STATUSES[error.code] ?? 400, error.code, error.message);
  log(messageOf(error));
  if (!(error instanceof GateError)) return new HttpError(500, "internal", "gate failed. Its log says why.");
  return new HttpError(
    STATUSES[error.code] ?? 502,
    error.code,
    "The agent could not be run. The gateway's log says why.",
  );
}

/** One shape that gate's own clients, OpenAI's and Anthropic's can all read. */
export function errorBody({ code, message }: Pick<HttpError, "code" | "message">): object {
  return { type: "error", error: { type: code, code, message } };
}
