import * as z from "zod";
import { GateError } from "../registry/errors.ts";
import { type Fields, isBlank } from "../registry/fields.ts";
import { jsonIn } from "../registry/json.ts";
import type { Stopwatch } from "./stopwatch.ts";

/** `args` is whatever the model wrote, and so may not be an object. */
export const ToolCall = z.object({ id: z.string(), tool: z.string(), args: z.unknown() });
export type ToolCall = z.infer<typeof ToolCall>;

export const Message = z.discriminatedUnion("role", [
  z.object({ role: z.literal("user"), content: z.string() }),
  z.object({
    role: z.literal("assistant"),
    content: z.string(),
    calls: z.array(ToolCall).optional(),
    /** The provider's own form of the turn, where it has to be sent back as it came. */
    native: z.unknown().optional(),
  }),
  z.object({ role: z.literal("tool"), id: z.string(), content: z.string(), isError: z.boolean().optional() }),
]);
export type Message = z.infer<typeof Message>;

export interface ToolOffer {
  name: string;
  description: string | undefined;
  parameters: Fields;
}

export interface ModelRequest {
  system: string | undefined;
  messages: readonly Message[];
  /** The JSON Schema that the reply should fit. Providers enforce it in part, so the caller validates. */
  output: Fields | undefined;
  seed: number | undefined;
  tools: readonly ToolOffer[];
  /** For a bundle that sets no limit. */
  maxTokens?: number | undefined;
  /** Given the start of the reply's text, piece by piece, by a provider that can stream. */
  onText?: ((text: string) => void) | undefined;
  /** What `system` and the first message were rendered from, which tells a local model how every prompt starts. */
  templates?: { system?: string | undefined; prompt?: string | undefined } | undefined;
  /** What the messages say, as data for a fixture: the case's visible fields, and what the run has seen so far. */
  script: { input: Fields; seen: () => Fields; step: number };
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
  calls?: ToolCall[] | undefined;
  native?: unknown;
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

/** Whether something around the bundle failed, rather than the bundle. */
export function isOutage(error: unknown): error is ProviderError | GateError {
  return error instanceof ProviderError || error instanceof GateError;
}

/** Arguments come as JSON text. Text that does not parse is kept, to be labelled as malformed. */
export function readArguments(written: unknown): unknown {
  if (isBlank(written)) return {};
  return typeof written === "string" ? (jsonIn(written) ?? written) : written;
}
