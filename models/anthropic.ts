import Anthropic from "@anthropic-ai/sdk";
import { transformJSONSchema } from "@anthropic-ai/sdk/lib/transform-json-schema";
import * as z from "zod";
import type { AnthropicSpec, Params } from "../registry/bundle.ts";
import { badInput, messageOf } from "../registry/errors.ts";
import type { Fields } from "../registry/fields.ts";
import { jsonIn } from "../registry/json.ts";
import { parse } from "../registry/parse.ts";
import { NO_TIMEOUT_MS } from "../registry/time.ts";
import { resolveHeaders, resolveUrl } from "./endpoint.ts";
import { eventReader } from "./events.ts";
import type { HttpCall, HttpClient } from "./http.ts";
import { connectionFailure, type Peer, statusFailure, unreadableAnswer } from "./http-failure.ts";
import { Fault, type Message, type Model, type ModelReply, type ModelRequest, ProviderError } from "./model.ts";
import { Stop } from "./stopwatch.ts";

const DEFAULT_MAX_TOKENS = 4096;
const SDK_HEADERS = ["accept", "anthropic-version", "content-type", "user-agent"];

const STOPS = {
  end_turn: "finished",
  stop_sequence: "finished",
  tool_use: "finished",
  refusal: "refused",
  max_tokens: "truncated",
  model_context_window_exceeded: "truncated",
  pause_turn: "truncated",
  schema_enforcement_failed: "malformed",
} as const satisfies Record<Anthropic.StopReason, ModelReply["stop"]>;

const Effort = z.enum(["low", "medium", "high", "xhigh", "max"]).optional();

const Block = z.looseObject({ type: z.string(), text: z.string().optional(), thinking: z.string().optional() });
const ToolUse = z.object({ type: z.literal("tool_use"), id: z.string(), name: z.string(), input: z.unknown() });
const Thinking = z.array(
  z.union([
    z.object({ type: z.literal("thinking"), thinking: z.string(), signature: z.string() }),
    z.object({ type: z.literal("redacted_thinking"), data: z.string() }),
  ]),
);

const TextDelta = z.object({ delta: z.object({ type: z.literal("text_delta"), text: z.string() }) });

const Reply = z.object({
  content: z.array(Block),
  stop_reason: z.custom<keyof typeof STOPS>((reason) => Object.hasOwn(STOPS, String(reason))),
  usage: z.object({
    input_tokens: z.number().nonnegative(),
    output_tokens: z.number().nonnegative(),
    cache_creation_input_tokens: z.number().nonnegative().nullish(),
    cache_read_input_tokens: z.number().nonnegative().nullish(),
  }),
});

export function anthropicModel(spec: AnthropicSpec, params: Params, peer: Peer, http: HttpClient): Model {
  const effort = parse(Effort, params.effort, "params.effort");
  const apiKey = peer.secrets.read(spec.apiKeyEnv ?? "ANTHROPIC_API_KEY");
  const headers = { authorization: `Bearer ${apiKey}`, ...resolveHeaders(spec.headers, peer.secrets) };
  const client = new Anthropic({
    apiKey,
    baseURL: resolveUrl(peer.address, peer.secrets).href,
    maxRetries: 0,
    timeout: NO_TIMEOUT_MS,
    logLevel: "off",
    openTelemetry: false,
    fetch: (url, init) => send(http, peer, String(url), init, headers),
  });
  return {
    async complete(request, stopwatch) {
      const body = bodyOf(spec, params, effort, request);
      const { onText } = request;
      const ask = (signal: AbortSignal): Promise<Anthropic.Message> => {
        if (!onText) return client.messages.create(body, { signal });
        const onChunk = eventReader((event) => {
          const text = TextDelta.safeParse(event).data?.delta.text;
          if (text) onText(text);
        });
        const streaming = client.withOptions({
          fetch: (url, init) => send(http, peer, String(url), init, headers, onChunk),
        });
        return streaming.messages.stream(body, { signal }).finalMessage();
      };
      const answer = await stopwatch.time(({ signal }) =>
        ask(signal).catch((error: unknown) => {
          const cause = error instanceof Error ? error.cause : undefined;
          throw cause instanceof ProviderError || cause instanceof Fault ? cause : connectionFailure(peer, error);
        }),
      );
      const reply = Reply.safeParse(answer);
      if (!reply.success) throw unreadableAnswer(peer, JSON.stringify(answer));
      return toReply(reply.data);
    },
  };
}

function bodyOf(
  spec: AnthropicSpec,
  params: Params,
  effort: z.infer<typeof Effort>,
  { system, messages, output, tools, maxTokens }: ModelRequest,
): Anthropic.MessageCreateParamsNonStreaming {
  const format = output && ({ type: "json_schema", schema: supportedSchema(output) } as const);
  return {
    ...params.extra,
    model: spec.name,
    max_tokens: params.maxTokens ?? maxTokens ?? DEFAULT_MAX_TOKENS,
    stop_sequences: params.stop,
    system,
    messages: turnsOf(messages),
    ...(tools.length > 0 && {
      tools: tools.map(({ parameters, ...tool }) => ({ ...tool, input_schema: { ...parameters, type: "object" } })),
    }),
    ...((format || effort) && { output_config: { format, effort } }),
  };
}

/** The SDK calls through gate's own client, so that proxies, size limits and failures work as for any provider. */
async function send(
  http: HttpClient,
  peer: Peer,
  url: string,
  init: RequestInit | undefined,
  own: Record<string, string>,
  onChunk?: HttpCall["onChunk"],
): Promise<Response> {
  // The SDK also adds headers from the environment, which no digest covers.
  const standard = [...new Headers(init?.headers)].filter(([name]) => SDK_HEADERS.includes(name));
  const headers = { ...Object.fromEntries(standard), ...own };
  const call = { url: new URL(url), method: "POST", headers, body: String(init?.body), onChunk };
  const { status, body, header } = await http.send(peer, call, init?.signal ? Stop.from(init.signal) : undefined);
  if (status !== 200) throw statusFailure(peer, status, body, header);
  if (onChunk) return new Response(body, { headers: { "content-type": "text/event-stream" } });
  if (jsonIn(body) === undefined) throw unreadableAnswer(peer, body);
  return new Response(body, { headers: { "content-type": "application/json" } });
}

/** The results of one step's calls go back together, in one turn of the user's. */
function turnsOf(messages: readonly Message[]): Anthropic.MessageParam[] {
  const turns: Anthropic.MessageParam[] = [];
  for (const message of messages) {
    const { role, content } = message;
    if (role === "tool") {
      const result = { type: "tool_result", tool_use_id: message.id, content, is_error: message.isError } as const;
      const last = turns.at(-1);
      if (last?.role === "user" && Array.isArray(last.content)) last.content.push(result);
      else turns.push({ role: "user", content: [result] });
    } else if (role === "assistant" && message.calls) {
      const text = content.trim() ? [{ type: "text", text: content } as const] : [];
      const uses = message.calls.map(
        ({ id, tool, args }) => ({ type: "tool_use", id, name: tool, input: args }) as const,
      );
      turns.push({ role, content: [...Thinking.parse(message.native ?? []), ...text, ...uses] });
    } else turns.push({ role, content });
  }
  return turns;
}

function supportedSchema(schema: Fields): Fields {
  try {
    return transformJSONSchema(schema);
  } catch (error) {
    throw badInput("invalid_schema", `Anthropic cannot enforce the output schema: ${messageOf(error)}`, error);
  }
}

function toReply({ content, stop_reason, usage }: z.infer<typeof Reply>): ModelReply {
  const stop = STOPS[stop_reason];
  const cacheReadTokens = usage.cache_read_input_tokens || undefined;
  const cacheWriteTokens = usage.cache_creation_input_tokens || undefined;
  const inputTokens = usage.input_tokens + (cacheReadTokens ?? 0) + (cacheWriteTokens ?? 0);
  const usable = stop === "malformed" ? [] : content;
  const uses = usable.flatMap((block) => ToolUse.safeParse(block).data ?? []);
  const thinking = Thinking.safeParse(usable.filter(({ type }) => type.endsWith("thinking"))).data;
  return {
    text: usable.map(({ text }) => text).join(""),
    calls: uses.map(({ id, name, input }) => ({ id, tool: name, args: input })),
    native: uses.length > 0 && thinking?.length ? thinking : undefined,
    reasoning: content.map(({ thinking }) => thinking).join("") || undefined,
    stop,
    usage: { inputTokens, outputTokens: usage.output_tokens, cacheReadTokens, cacheWriteTokens },
  };
}
