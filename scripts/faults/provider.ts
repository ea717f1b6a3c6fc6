import { createServer, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import * as z from "zod";
import { listenOnLoopback } from "../loopback.ts";

const ChatRequest = z.object({ model: z.string(), messages: z.array(z.object({ content: z.string() })) });

export interface Call {
  model: string;
  /** Whether a healthy provider would give the wrong answer. */
  isWrong: boolean;
  answer(): void;
  response: ServerResponse;
}

export interface Provider {
  baseUrl: string;
  calls: number;
  /** What it does with each call. */
  handle(call: Call): void;
  close(): void;
}

export const HEALTHY: Provider["handle"] = ({ answer }) => answer();

/** A Chat Completions server on loopback. Models say "yes", but those named bad… say "no" to every other question. */
export async function startProvider(): Promise<Provider> {
  const server = createServer(async (request, response) => {
    // A command that is killed leaves half a request.
    const asked = ChatRequest.safeParse(await json(request).catch(() => undefined)).data;
    if (!asked) return void response.destroy();
    const isWrong = asked.model.startsWith("bad") && Number(asked.messages.at(-1)?.content) % 2 === 0;
    const choices = [{ message: { role: "assistant", content: isWrong ? "no" : "yes" }, finish_reason: "stop" }];
    const answer = (): void =>
      void response.setHeader("content-type", "application/json").end(JSON.stringify({ choices }));
    provider.calls += 1;
    provider.handle({ model: asked.model, isWrong, answer, response });
  });
  const port = await listenOnLoopback(server);
  const provider: Provider = {
    baseUrl: `http://127.0.0.1:${port}/v1`,
    calls: 0,
    handle: HEALTHY,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
  return provider;
}
