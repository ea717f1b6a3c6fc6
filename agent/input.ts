import * as z from "zod";
import type { Message } from "../models/model.ts";
import type { Bundle } from "../registry/bundle.ts";
import { shortHash } from "../registry/digest.ts";
import { badInput } from "../registry/errors.ts";
import { type Fields, pickFields } from "../registry/fields.ts";
import { visibleFields } from "../registry/read-bundle.ts";
import { compileTemplate, requireField } from "../registry/template.ts";

const TextParts = z.array(z.object({ type: z.literal("text"), text: z.string() }));

/** A conversation so far. */
export const Messages = z.array(
  z.object({
    role: z
      .string()
      .toLowerCase()
      .pipe(z.enum(["system", "user", "assistant"])),
    content: z.union([z.string(), TextParts.transform((parts) => parts.map(({ text }) => text).join(""))]),
  }),
);
export type Messages = z.infer<typeof Messages>;

/** A request as it arrives, or a case with the checks' fields still in it. */
export interface Request {
  fields: Fields;
  messages?: Messages | undefined;
}

/** All that a bundle gets to see of a request. */
export interface Input {
  fields: Fields;
  system: string | undefined;
  messages: Message[];
}

export interface InputReader {
  /** Throws if the request lacks what the bundle needs. */
  read(request: Request): Input;
}

export function inputReader(bundle: Bundle): InputReader {
  const visible = visibleFields(bundle);
  const [system, prompt] = [bundle.system, bundle.prompt].map((text) => (text ? compileTemplate(text) : undefined));
  const needsMessage = bundle.model.provider !== "fixture" || visible.length === 0;
  return {
    read(request) {
      for (const name of bundle.inputs) requireField(request.fields, name);
      const instructions = system ? [system.render(request.fields)] : [];
      const messages: Message[] = [];
      for (const { role, content } of request.messages ?? []) {
        if (role === "system") instructions.push(content);
        else messages.push({ role, content });
      }
      if (prompt) messages.push({ role: "user", content: prompt.render(request.fields) });
      if (needsMessage && messages.at(-1)?.role !== "user") {
        const advice = "Give the bundle a prompt, or the case messages that end with the user's turn.";
        throw badInput("nothing_to_answer", `there is nothing to answer. ${advice}`);
      }
      const fields = pickFields(request.fields, visible);
      if (request.messages) fields.messages = request.messages;
      return { fields, system: instructions.length > 0 ? instructions.join("\n\n") : undefined, messages };
    },
  };
}

export function inputHash({ fields }: Input): string {
  return shortHash(JSON.stringify(fields));
}
