import * as z from "zod";
import type { Fields } from "../registry/fields.ts";
import { eventReader } from "./events.ts";

const TEXTS = ["content", "refusal", "reasoning", "reasoning_content"] as const;
const Piece = z.string().nullish();
const Chunk = z.object({
  choices: z
    .array(
      z.object({
        delta: z.object({ content: Piece, refusal: Piece, reasoning: Piece, reasoning_content: Piece }).nullish(),
        finish_reason: Piece,
      }),
    )
    .nullish(),
  usage: z.unknown().optional(),
  error: z.null().optional(),
});

/** Gathers a Chat Completions stream into the completion that it stands for, and passes its text on as it comes. */
export function gatherStream(onText: (text: string) => void): {
  onChunk(chunk: Buffer): void;
  completion(): Fields | undefined;
} {
  const message = { content: "", refusal: "", reasoning: "", reasoning_content: "" };
  let finish_reason: string | undefined;
  let usage: unknown;
  let [hasBegun, isBroken] = [false, false];
  const onChunk = eventReader((event) => {
    const chunk = Chunk.safeParse(event).data;
    isBroken ||= !chunk;
    if (!chunk || isBroken) return;
    const [choice] = chunk.choices ?? [];
    usage = chunk.usage ?? usage;
    finish_reason = choice?.finish_reason ?? finish_reason;
    for (const key of TEXTS) message[key] += choice?.delta?.[key] ?? "";
    const text = hasBegun ? choice?.delta?.content : pastThinking(message.content);
    if (!text) return;
    hasBegun = true;
    onText(text);
  });
  // A stream that breaks off before its finish reason is no answer. Nor is one with an error or a gap in it.
  return {
    onChunk,
    completion: () => (finish_reason && !isBroken ? { choices: [{ message, finish_reason }], usage } : undefined),
  };
}

function pastThinking(content: string): string {
  const start = content.trimStart();
  if (!start.startsWith("<think>")) return "<think>".startsWith(start) ? "" : content;
  const end = start.indexOf("</think>");
  return end < 0 ? "" : start.slice(end + "</think>".length).trimStart();
}
