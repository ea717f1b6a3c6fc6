import * as z from "zod";
import { Message, readArguments } from "../models/model.ts";
import type { Bundle } from "../registry/bundle.ts";
import { visibleFields } from "../registry/bundle-rules.ts";
import { shortHash } from "../registry/digest.ts";
import { badInput } from "../registry/errors.ts";
import { type Fields, pickFields } from "../registry/fields.ts";
import { compileDeep, compileTemplate, requireField } from "../registry/template.ts";

export const Text = z.union([
  z.string(),
  z
    .array(z.object({ type: z.literal("text"), text: z.string() }))
    .transform((parts) => parts.map(({ text }) => text).join("")),
]);

/** A conversation so far, in the Chat Completions format. */
export const Messages = z.array(
  z
    .object({
      role: z
        .string()
        .toLowerCase()
        .pipe(z.enum(["system", "user", "assistant", "tool"])),
      content: Text.nullish(),
      tool_calls: z
        .array(z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.unknown() }) }))
        .nullish(),
      tool_call_id: z.string().optional(),
    })
    .refine(({ content, tool_calls }) => content != null || tool_calls?.length, {
      path: ["content"],
      error: "is required",
    })
    .refine(({ role, tool_call_id }) => role !== "tool" || tool_call_id, {
      path: ["tool_call_id"],
      error: "is required",
    }),
);
export type Messages = z.infer<typeof Messages>;

/** A request as it arrives, or a case with the checks' fields still in it. */
export interface Request {
  fields: Fields;
  messages?: Messages | undefined;
  /** Turns that follow the prompt: calls of client tools, and their results. */
  after?: Messages | undefined;
}

/** All that a bundle gets to see of a request. */
export const Input = z.object({
  fields: z.record(z.string(), z.unknown()),
  system: z.string().optional(),
  messages: z.array(Message),
});
export type Input = z.infer<typeof Input>;

export interface InputReader {
  /** The names of the fields that the bundle sees. */
  fields: readonly string[];
  /** Throws if the request lacks what the bundle needs. */
  read(request: Request): Input;
}

export function inputReader(bundle: Bundle): InputReader {
  const visible = visibleFields(bundle);
  const [system, prompt] = [bundle.system, bundle.prompt].map((text) => (text ? compileTemplate(text) : undefined));
  const args = compileDeep([bundle.context?.map((read) => read.args), bundle.tools?.map(({ bind }) => bind)]);
  const required = [
    ...bundle.inputs,
    ...compileDeep(bundle.retrieval?.query).fields.filter((name) => name !== "context"),
  ];
  const isPrompted = bundle.model !== undefined && bundle.model.provider !== "fixture";
  return {
    fields: visible,
    read(request) {
      for (const name of required) requireField(request.fields, name);
      if (args.fields.length > 0) args.evaluate(request.fields);
      const instructions = system ? [system.render(request.fields)] : [];
      const messages: Message[] = [];
      for (const message of request.messages ?? []) {
        if (message.role === "system") instructions.push(message.content ?? "");
        else messages.push(toMessage(message));
      }
      if (prompt) messages.push({ role: "user", content: prompt.render(request.fields) });
      if (request.after) messages.push(...request.after.map(toMessage));
      if ((isPrompted || visible.length === 0) && (messages.at(-1)?.role ?? "assistant") === "assistant") {
        const own = bundle.model ? "a prompt" : "inputs";
        const advice = `Give the bundle ${own}, or the case messages that end with the user's turn.`;
        throw badInput("nothing_to_answer", `there is nothing to answer. ${advice}`);
      }
      const fields = pickFields(request.fields, visible);
      if (request.messages) fields.messages = request.messages;
      return { fields, system: instructions.length > 0 ? instructions.join("\n\n") : undefined, messages };
    },
  };
}

function toMessage({ role, content: text, tool_calls, tool_call_id: id = "" }: Messages[number]): Message {
  const content = text ?? "";
  if (role !== "assistant") return role === "tool" ? { role, id, content } : { role: "user", content };
  const calls = tool_calls?.map((call) => ({
    id: call.id,
    tool: call.function.name,
    args: readArguments(call.function.arguments),
  }));
  return calls?.length ? { role, content, calls } : { role, content };
}

export function inputHash({ fields }: Input): string {
  return shortHash(JSON.stringify(fields));
}
