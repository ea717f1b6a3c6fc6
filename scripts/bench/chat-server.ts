import { createServer } from "node:http";
import * as z from "zod";
import { listenOnLoopback } from "../loopback.ts";

const ChatRequest = z.object({ model: z.string(), messages: z.array(z.object({ content: z.string() })) });

export interface ChatServer {
  baseUrl: string;
  /** The requests since the last call: how many, and how many different ones. */
  takeCalls(): { calls: number; distinct: number };
  close(): void;
}

/** A Chat Completions server on loopback that answers at once. `reply` gets the last message. */
export async function startChatServer(reply: (prompt: string) => string): Promise<ChatServer> {
  let prompts: string[] = [];
  const server = createServer((request, response) => {
    let body = "";
    request.setEncoding("utf8").on("data", (chunk: string) => {
      body += chunk;
    });
    request.on("end", () => {
      const { model, messages } = ChatRequest.parse(JSON.parse(body));
      const prompt = messages.at(-1)?.content ?? "";
      prompts.push(prompt);
      const choices = [{ index: 0, message: { role: "assistant", content: reply(prompt) }, finish_reason: "stop" }];
      const usage = { prompt_tokens: 20, completion_tokens: 10, total_tokens: 30 };
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify({ id: "bench", object: "chat.completion", created: 0, model, choices, usage }));
    });
  });
  const port = await listenOnLoopback(server);
  return {
    baseUrl: `http://127.0.0.1:${port}/v1`,
    takeCalls() {
      const taken = prompts;
      prompts = [];
      return { calls: taken.length, distinct: new Set(taken).size };
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
