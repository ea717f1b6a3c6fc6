import * as z from "zod";
import type { OpenAiSpec, Params } from "../registry/bundle.ts";
import { type Fields, isFields } from "../registry/fields.ts";
import { jsonIn } from "../registry/json.ts";
import { resolveHeaders, resolveUrl } from "./endpoint.ts";
import type { HttpClient } from "./http.ts";
import { statusFailure, unreadableAnswer } from "./http-failure.ts";
import { type Message, type Model, type ModelReply, type ModelRequest, readArguments, type ToolCall } from "./model.ts";
import { gatherStream } from "./openai-stream.ts";
import type { Secrets } from "./secrets.ts";

const Choice = z.object({
  finish_reason: z
    .string()
    .refine((reason) => reason !== "error" && reason !== "abort")
    .nullish(),
  message: z.object({
    content: z.union([z.string(), z.array(z.object({ text: z.string().optional() }))]).nullish(),
    refusal: z.string().nullish(),
    reasoning_content: z.string().nullish(),
    reasoning: z.string().nullish(),
    tool_calls: z
      .array(z.object({ id: z.string().nullish(), function: z.object({ name: z.string(), arguments: z.unknown() }) }))
      .nullish(),
  }),
});

const Completion = z.object({
  choices: z.tuple(
    [Choice.refine(({ finish_reason, message }) => finish_reason || message.content || message.tool_calls)],
    z.unknown(),
  ),
  usage: z
    .object({
      prompt_tokens: z.number().nonnegative().nullish(),
      completion_tokens: z.number().nonnegative().nullish(),
      prompt_tokens_details: z.object({ cached_tokens: z.number().nonnegative().nullish() }).nullish(),
    })
    .nullish(),
});

const STREAMING = { stream: true, stream_options: { include_usage: true } };

/** Any Chat Completions server. */
export function openAiModel(spec: OpenAiSpec, params: Params, secrets: Secrets, http: HttpClient): Model {
  const peer = { address: spec.baseUrl, secrets };
  const url = resolveUrl(spec.baseUrl, secrets);
  url.pathname = url.pathname.replace(/(\/chat\/completions)?\/*$/, "/chat/completions");
  const headers = {
    "content-type": "application/json",
    ...(spec.apiKeyEnv && { authorization: `Bearer ${secrets.read(spec.apiKeyEnv)}` }),
    ...resolveHeaders(spec.headers, secrets),
  };
  const settings = {
    ...params.extra,
    ...tokenLimit(spec, url, params.maxTokens),
    ...withoutUnset({ temperature: params.temperature, top_p: params.topP, stop: params.stop }),
    ...withoutUnset({ reasoning_effort: params.effort }),
    model: spec.name,
  };
  return {
    async complete(request, stopwatch) {
      const { onText, maxTokens } = request;
      const stream = onText && gatherStream(onText);
      const asked = Object.assign(
        tokenLimit(spec, url, maxTokens),
        stream && STREAMING,
        settings,
        conversation(request),
      );
      const call = {
        url,
        method: "POST",
        headers,
        body: JSON.stringify(asked),
        onChunk: stream?.onChunk,
      };
      const answer = await stopwatch.time((stop) => http.send(peer, call, stop));
      if (answer.status !== 200) throw statusFailure(peer, answer.status, answer.body, answer.header);
      const completion = Completion.safeParse(stream?.completion() ?? jsonIn(answer.body));
      if (!completion.success) throw unreadableAnswer(peer, answer.body);
      return toReply(completion.data);
    },
  };
}

function withoutUnset(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

/** OpenAI refuses the old name. Some other servers silently ignore the new one, so they get both. */
function tokenLimit(spec: OpenAiSpec, url: URL, maxTokens: number | undefined): Fields {
  if (maxTokens === undefined) return {};
  const isOpenAi = /(^|\.)(openai\.com|azure\.com)$/.test(url.hostname);
  const field = spec.maxTokensField ?? (isOpenAi ? "max_completion_tokens" : undefined);
  return field ? { [field]: maxTokens } : { max_tokens: maxTokens, max_completion_tokens: maxTokens };
}

function conversation({ system, messages, output, seed, tools }: ModelRequest): Fields {
  const turns = messages.map(chatMessage);
  return {
    messages: system === undefined ? turns : [{ role: "system", content: system }, ...turns],
    ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: "function", function: tool })) }),
    seed,
    ...(output && { response_format: { type: "json_schema", json_schema: { name: "output", schema: output } } }),
  };
}

function chatMessage(message: Message): Fields {
  const { role, content } = message;
  if (role === "tool") return { role, tool_call_id: message.id, content };
  if (role === "user" || !message.calls) return { role, content };
  return { role, content: content || null, tool_calls: message.calls.map(chatToolCall) };
}

export function chatToolCall({ id, tool, args }: ToolCall): Fields {
  return { id, type: "function", function: { name: tool, arguments: JSON.stringify(isFields(args) ? args : {}) } };
}

function toReply({ choices: [{ message, finish_reason }], usage }: z.infer<typeof Completion>): ModelReply {
  const content = Array.isArray(message.content) ? message.content.map(({ text }) => text).join("") : message.content;
  // Servers without a reasoning parser leave the thinking at the start of the text.
  const thinking = content ? /^\s*<think>(.*?)(?:<\/think>\s*|$)/s.exec(content) : null;
  const isRefusal = Boolean(message.refusal) || finish_reason === "content_filter";
  const { prompt_tokens: inputTokens, completion_tokens: outputTokens } = usage ?? {};
  const cacheReadTokens = usage?.prompt_tokens_details?.cached_tokens || undefined;
  return {
    text: message.refusal || (content ?? "").slice(thinking?.[0].length ?? 0),
    reasoning: message.reasoning_content || message.reasoning || thinking?.[1],
    calls: message.tool_calls?.map(({ id, function: { name, arguments: written } }, index) => {
      return { id: id || `call_${index}`, tool: name, args: readArguments(written) };
    }),
    stop: finish_reason === "length" ? "truncated" : isRefusal ? "refused" : "finished",
    usage: inputTokens != null && outputTokens != null ? { inputTokens, outputTokens, cacheReadTokens } : undefined,
  };
}
