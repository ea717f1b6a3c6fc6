import * as z from "zod";
import { type Messages, Text } from "../../agent/input.ts";
import { answerChat, type Chat, type ChatReply, type Dialect } from "./chat.ts";
import { endpoint } from "./endpoint.ts";
import * as replies from "./replies.ts";
import { Key, keyOf } from "./runs.ts";

const Block = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("tool_use"), id: z.string(), name: z.string(), input: z.unknown() }),
  z.object({ type: z.literal("tool_result"), tool_use_id: z.string(), content: Text.default("") }),
]);
const Turn = z.object({ role: z.enum(["user", "assistant"]), content: z.union([z.string(), z.array(Block)]) });

/** Any other key is refused: it would not be obeyed. */
const Body = z.strictObject({
  model: z.string(),
  messages: z.array(Turn).min(1),
  /** Fields for the bundle's templates and the stage's filter. */
  input: z.record(z.string(), z.unknown()).default({}),
  max_tokens: z.int().positive().optional(),
  stream: z.boolean().optional(),
  metadata: z.object({ user_id: Key }).optional(),
  system: Text.optional(),
  temperature: z.number().optional(),
  top_p: z.number().optional(),
  stop_sequences: z.array(z.string()).optional(),
  output_config: z
    .object({ effort: z.string().nullish(), format: z.object({ schema: z.unknown() }).nullish() })
    .optional(),
  tools: z.array(z.object({ name: z.string() })).optional(),
  tool_choice: z.strictObject({ type: z.literal("auto") }).optional(),
});
type Body = z.infer<typeof Body>;

function messagesOf({ role, content }: z.infer<typeof Turn>): Messages {
  if (typeof content === "string") return [{ role, content }];
  const text = content.map((block) => (block.type === "text" ? block.text : "")).join("");
  const tool_calls = content
    .filter((block) => block.type === "tool_use")
    .map(({ id, name, input }) => ({ id, function: { name, arguments: input } }));
  const results = content
    .filter((block) => block.type === "tool_result")
    .map((block) => ({ role: "tool", tool_call_id: block.tool_use_id, content: block.content }) as const);
  return [
    ...results,
    ...(results.length === 0 || text ? [{ role, content: text, ...(tool_calls.length > 0 && { tool_calls }) }] : []),
  ];
}

function event(type: string, rest: object = {}): [string, object] {
  return [type, { type, ...rest }];
}

function ending({ calls, isTruncated }: ChatReply): object {
  return { stop_reason: calls ? "tool_use" : isTruncated ? "max_tokens" : "end_turn", stop_sequence: null };
}

function usage({ usage: { inputTokens, outputTokens } }: ChatReply): object {
  return { input_tokens: inputTokens, output_tokens: outputTokens };
}

function dialectFor({ model }: Body): Dialect {
  const head = (id: string): object => ({ id, type: "message", role: "assistant", model });
  let hasText = false;
  return {
    whole(reply) {
      const uses = reply.calls?.map(({ id, tool, args }) => ({ type: "tool_use", id, name: tool, input: args }));
      return {
        ...head(reply.id),
        content: uses ?? [{ type: "text", text: reply.text }],
        ...ending(reply),
        usage: usage(reply),
      };
    },
    opening: (id) => [
      event("message_start", {
        message: { ...head(id), content: [], stop_reason: null, usage: { input_tokens: 0, output_tokens: 0 } },
      }),
    ],
    text(_id, text) {
      const start = hasText
        ? []
        : [event("content_block_start", { index: 0, content_block: { type: "text", text: "" } })];
      hasText = true;
      return [...start, event("content_block_delta", { index: 0, delta: { type: "text_delta", text } })];
    },
    closing(reply) {
      const uses = (reply.calls ?? []).flatMap(({ id, tool, args }, position) => {
        const index = position + Number(hasText);
        return [
          event("content_block_start", { index, content_block: { type: "tool_use", id, name: tool, input: {} } }),
          event("content_block_delta", {
            index,
            delta: { type: "input_json_delta", partial_json: JSON.stringify(args) },
          }),
          event("content_block_stop", { index }),
        ];
      });
      const textEnd = hasText ? [event("content_block_stop", { index: 0 })] : [];
      return [
        ...textEnd,
        ...uses,
        event("message_delta", { delta: ending(reply), usage: usage(reply) }),
        event("message_stop"),
      ];
    },
  };
}

export const messages = endpoint({
  method: "post",
  path: "/v1/messages",
  summary: "Anthropic's Messages, with the agent's name as the model",
  role: "run",
  body: Body,
  reply: replies.Message,
  streams: true,
  handle(call) {
    const { body } = call;
    const chat: Chat = {
      agent: body.model,
      key: keyOf(call, body.metadata?.user_id),
      messages: body.messages.flatMap(messagesOf),
      input: body.input,
      stream: body.stream ?? false,
      maxTokens: body.max_tokens,
      claims: [
        { name: "system", of: "system", value: body.system?.trim() },
        { name: "temperature", of: "temperature", value: body.temperature },
        { name: "top_p", of: "topP", value: body.top_p },
        { name: "stop_sequences", of: "stop", value: body.stop_sequences },
        { name: "output_config.effort", of: "effort", value: body.output_config?.effort },
        { name: "output_config.format", of: "output", value: body.output_config?.format?.schema },
        { name: "tools", of: "tools", value: body.tools?.map(({ name }) => name).sort() },
      ],
    };
    return answerChat(call, chat, dialectFor(body));
  },
});
