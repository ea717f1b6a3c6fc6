import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * A real HTTP server on loopback, which records its requests and closes when the test ends. `answer` gets
 * `{ method, url, headers, body }` and returns `{ status, headers, body }`, or nothing if it uses the response itself.
 */
export async function localServer(answer) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const raw = await text(incoming).catch(() => undefined);
    if (raw === undefined) return;
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: raw && /json/.test(headers["content-type"]) ? JSON.parse(raw) : raw };
    requests.push(request);
    const reply = await answer(request, response);
    if (!reply) return;
    response.writeHead(reply.status ?? 200, { "content-type": "application/json", ...reply.headers });
    response.end(typeof reply.body === "string" ? reply.body : JSON.stringify(reply.body ?? {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

export function completion(content, more = {}) {
  const usage = { prompt_tokens: 10, completion_tokens: 2 };
  return { body: { choices: [{ message: { role: "assistant", content }, finish_reason: "stop", ...more }], usage } };
}

/** A Chat Completions server. `reply` gets the last message's text and the request, and gives text or an answer. */
export async function chatServer(reply) {
  const server = await localServer(async (request, response) => {
    const answer = await reply(request.body.messages.at(-1).content, request, response);
    return typeof answer === "string" ? completion(answer) : answer;
  });
  return { ...server, model: (name = "test") => ({ provider: "openai", name, baseUrl: `${server.url}/v1` }) };
}
