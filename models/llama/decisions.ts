import * as z from "zod";
import { type Fields, toText } from "../../registry/fields.ts";
import { jsonIn } from "../../registry/json.ts";
import type { Message, ModelReply, ModelRequest } from "../model.ts";

const Decision = z.union([
  z.strictObject({ tool: z.string(), args: z.unknown() }),
  z.strictObject({ answer: z.unknown() }),
]);

/**
 * Tool use for any GGUF model. The library's own function calling cannot be combined with a grammar, so each step is
 * one JSON decision, held by grammar to a call of a real tool with its real arguments, or to the typed answer.
 */
export function asDecision(request: ModelRequest): ModelRequest {
  const { system, messages, tools, templates, output = { type: "string" } } = request;
  const choice = (properties: Fields): Fields => ({ type: "object", properties });
  const calls = tools.map(({ name, parameters }) => choice({ tool: { const: name }, args: parameters }));
  const listing = tools.map(
    ({ name, description = "", parameters }) =>
      `- ${name}: ${description} Arguments: ${JSON.stringify(parameters.properties)}`,
  );
  const instructions = [
    system,
    `Tools:\n${listing.join("\n")}`,
    'Reply with one JSON object. To call a tool: {"tool": name, "args": {...}}. When you are done: {"answer": ...}.',
  ];
  const extended = instructions.filter(Boolean).join("\n\n");
  return {
    ...request,
    system: extended,
    templates: templates?.system === system ? { ...templates, system: extended } : templates,
    messages: messages.map(asPlainTurn),
    output: { oneOf: [...calls, choice({ answer: output })] },
    tools: [],
  };
}

function asPlainTurn(message: Message): Message {
  if (message.role === "tool") return { role: "user", content: `Tool result: ${message.content}` };
  if (message.role === "user" || !message.calls) return message;
  return {
    role: "assistant",
    content: message.calls.map(({ tool, args }) => JSON.stringify({ tool, args })).join("\n"),
  };
}

export function readDecision(reply: ModelReply, { script, output }: ModelRequest): ModelReply {
  if (reply.stop !== "finished") return reply;
  const decision = Decision.safeParse(jsonIn(reply.text)).data;
  if (!decision) return { ...reply, stop: "malformed" };
  if ("tool" in decision) return { ...reply, text: "", calls: [{ id: `call_${script.step}`, ...decision }] };
  return { ...reply, text: output ? JSON.stringify(decision.answer) : toText(decision.answer) };
}
