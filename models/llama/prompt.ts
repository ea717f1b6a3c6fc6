import type { ChatHistoryItem, Token } from "node-llama-cpp";
import type { Message, ModelRequest } from "../model.ts";
import type { LoadedWeights } from "./backend.ts";
import { sharedLength } from "./placement.ts";

type Conversation = Pick<ModelRequest, "system" | "messages">;

export function historyOf({ system, messages }: Conversation): ChatHistoryItem[] {
  const turns = messages.map(
    ({ role, content }): ChatHistoryItem =>
      role !== "assistant" ? { type: "user", text: content } : { type: "model", response: [content] },
  );
  const opening: ChatHistoryItem[] = system === undefined ? [] : [{ type: "system", text: system }];
  return [...opening, ...turns, { type: "model", response: [] }];
}

export function tokenise({ model, wrapper }: LoadedWeights, conversation: Conversation): Token[] {
  return wrapper.generateContextState({ chatHistory: historyOf(conversation) }).contextText.tokenize(model.tokenizer);
}

/**
 * The tokens that all of a bundle's prompts start with. They come from its templates and not from the prompts seen so
 * far, so neither a trial's tokens nor its time depend on its place in the queue.
 */
export function openingOf(weights: LoadedWeights, { system, templates = { system } }: ModelRequest): Token[] {
  const [fixedSystem, fixedPrompt] = [fixedStart(templates.system), fixedStart(templates.prompt)];
  // A case may fill in the system prompt, or add to it.
  const isSystemFixed = (templates.system ?? "") === (system ?? "");
  const probe = (rest: string): Token[] => {
    const messages: Message[] = [{ role: "user", content: fixedPrompt + rest }];
    return tokenise(weights, { system: isSystemFixed ? system : fixedSystem + rest, messages });
  };
  const tokens = probe("a");
  // The last token may merge with whatever follows it.
  return tokens.slice(0, Math.max(0, sharedLength(tokens, probe("0")) - 1));
}

/** The prompt of the run's previous step, which a server would still hold. */
export function earlierPrompt(weights: LoadedWeights, { system, messages, script }: ModelRequest): Token[] {
  const end = messages.findLastIndex(({ role }) => role === "assistant");
  return script.step > 0 && end > 0 ? tokenise(weights, { system, messages: messages.slice(0, end) }) : [];
}

function fixedStart(template = ""): string {
  return template.split(/\{[{%]/, 1)[0] ?? "";
}
