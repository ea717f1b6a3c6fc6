import * as z from "zod";
import type { Fields } from "../registry/fields.ts";
import type { Stopwatch } from "./stopwatch.ts";

export interface Message {
  role: "user" | "assistant";
  content: string;
}

export interface ModelRequest {
  system: string | undefined;
  messages: readonly Message[];
  /** The JSON Schema that the reply should fit. Providers enforce it in part, so the caller validates. */
  output: Fields | undefined;
  seed: number | undefined;
  /** The visible fields of the case, from which a fixture decides. */
  input: Fields;
}

export const Usage = z.object({
  /** Cached tokens included. */
  inputTokens: z.number().nonnegative(),
  outputTokens: z.number().nonnegative(),
  cacheReadTokens: z.number().nonnegative().optional(),
  cacheWriteTokens: z.number().nonnegative().optional(),
});
export type Usage = z.infer<typeof Usage>;

export interface ModelReply {
  text: string;
  reasoning?: string | undefined;
  stop: "finished" | "truncated" | "refused" | "malformed";
  /** Undefined when the provider did not say. */
  usage?: Usage | undefined;
}

export interface Model {
  /** The build and settings of an engine that runs on this machine. */
  engine?: Fields;
  /**
   * Resolves for anything the model said, refusals included. Rejects only when no answer arrived.
   * Only the call itself goes on the stopwatch, never a wait for its turn.
   */
  complete(request: ModelRequest, stopwatch: Stopwatch): Promise<ModelReply>;
}

/** No answer arrived, through no fault of the bundle. It says nothing about quality. */
export class ProviderError extends Error {
  constructor(
    readonly kind: "rateLimited" | "transient" | "unreachable" | "rejected" | "denied",
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

/** The bundle itself failed, which fails the trial under `label`. */
export class Fault extends Error {
  constructor(
    readonly label: string,
    message: string,
  ) {
    super(message);
  }
}
