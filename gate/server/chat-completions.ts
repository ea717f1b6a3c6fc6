import * as z from "zod";
import { Messages } from "../../agent/input.ts";
import { chatToolCall } from "../../models/openai.ts";
import { isFields } from "../../registry/fields.ts";
import { answerChat, type Chat, type ChatReply, type Dialect } from "./chat.ts";
import { endpoint } from "./endpoint.ts";
import * as replies from "./replies.ts";
import { Key, keyOf } from "./runs.ts";

const asSystem = (message: unknown): unknown =>
  isFields(message) && message.role === "developer" ? { ...message, role: "system" } : message;

/** Any other key is refused: it would not be obeyed. */
const Body = z.strictObject({
  model: z.string(),
  messages: z.preprocess((list) => (Array.isArray(list) ? list.map(asSystem) : list), Messages.min(1)),
  /** Fields for the bundle's templates and the stage's filter. */
  input: z.record(z.string(), z.unknown()).default({}),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  user: Key,
  safety_identifier: Key,
  metadata: z.object({ user_id: Key }).nullish(),
  max_tokens: z.int().positive().nullish(),
  max_completion_tokens: z.int().positive().nullish(),
  temperature: z.number().nullish(),
  top_p: z.number().nullish(),
  seed: z.int().nullish(),
  stop: z.union([z.string(), z.array(z.string())]).nullish(),
  reasoning_effort: z.string().nullish(),
  response_format: z.object({ type: z.string(), json_schema: z.object({ schema: z.unknown() }).optional() }).nullish(),
  tools: z.array(z.object({ function: z.object({ name: z.string() }) })).nullish(),
  tool_choice: z.literal("auto").nullish(),
  n: z.literal(1).nullish(),
  store: z.literal(false).nullish(),
});
type Body = z.infer<typeof Body>;

function claimsOf({
  messages,
  temperature,
  top_p,
  seed,
  stop,
  reasoning_effort,
  response_format: format,
  tools,
}: Body): Chat["claims"] {
  const system = messages.filter(({ role }) => role === "system").map(({ content }) => content);
  return [
    { name: "The system message", of: "system", value: system.length > 0 ? system.join("\n\n").trim() : undefined },
    { name: "temperature", of: "temperature", value: temperature },
    { name: "top_p", of: "topP", value: top_p },
    { name: "seed", of: "seed", value: seed },
    { name: "stop", of: "stop", value: stop && [stop].flat() },
    { name: "reasoning_effort", of: "effort", value: reasoning_effort },
    {
      name: "response_format",
      of: "output",
      value: format?.type === "text" ? undefined : (format?.json_schema?.schema ?? format),
    },
    { name: "tools", of: "tools", value: tools?.map((tool) => tool.function.name).sort() },
  ];
}

function dialectFor({ model, stream_options }: Body): Dialect {
  const created = Math.floor(Date.now() / 1000);
  const chunk = (id: string, delta: object, finish_reason: string | null = null): [undefined, object] => [
    undefined,
    { id, object: "chat.completion.chunk", created, model, choices: [{ index: 0, delta, finish_reason }] },
  ];
  const finish = ({ calls, isTruncated }: ChatReply): string =>
    calls ? "tool_calls" : isTruncated ? "length" : "stop";
  const usage = ({ usage: { inputTokens, outputTokens } }: ChatReply): object => {
    return { prompt_tokens: inputTokens, completion_tokens: outputTokens, total_tokens: inputTokens + outputTokens };
  };
  return {
    whole(reply) {
      const message = {
        role: "assistant",
        content: reply.calls ? null : reply.text,
        refusal: null,
        tool_calls: reply.calls?.map(chatToolCall),
      };
      const choices = [{ index: 0, message, finish_reason: finish(reply), logprobs: null }];
      return { id: reply.id, object: "chat.completion", created, model, choices, usage: usage(reply) };
    },
    opening: (id) => [chunk(id, { role: "assistant", content: "" })],
    text: (id, content) => [chunk(id, { content })],
    closing(reply) {
      const tool_calls = reply.calls?.map((call, index) => ({ index, ...chatToolCall(call) }));
      const counted: [undefined, object] = [undefined, { ...chunk(reply.id, {})[1], choices: [], usage: usage(reply) }];
      return [
        chunk(reply.id, { tool_calls }, finish(reply)),
        ...(stream_options?.include_usage ? [counted] : []),
        [undefined, "[DONE]"],
      ];
    },
  };
}

export const chatCompletions = endpoint({
  method: "post",
  path: "/v1/chat/completions",
  summary: "OpenAI's Chat Completions, with the agent's name as the model",
  role: "run",
  body: Body,
  reply: replies.Completion,
  streams: true,
  handle(call) {
    const { body } = call;
    const chat: Chat = {
      agent: body.model,
      key: keyOf(call, body.user, body.safety_identifier, body.metadata?.user_id),
      messages: body.messages.filter(({ role }) => role !== "system"),
      input: body.input,
      stream: body.stream ?? false,
      claims: claimsOf(body),
      maxTokens: body.max_completion_tokens ?? body.max_tokens ?? undefined,
    };
    return answerChat(call, chat, dialectFor(body));
  },
});
