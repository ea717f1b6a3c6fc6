import type { Messages, Request } from "../../agent/input.ts";
import type { Trace } from "../../agent/trace.ts";
import { badInput } from "../../registry/errors.ts";
import type { Fields } from "../../registry/fields.ts";
import type { Answer, LiveRequest } from "../../stages/router.ts";
import type { Served } from "../../stages/view.ts";
import type { RunReply } from "../operations/run.ts";
import { replyOf } from "../operations/run.ts";
import { type Claims, refuseConflicts } from "./claims.ts";
import { type Call, jsonResponse } from "./endpoint.ts";
import { asHttpError, errorBody, HttpError } from "./http-error.ts";

/** A chat request, whichever vendor's format it came in. */
export interface Chat extends Claims {
  agent: string;
  key: string | undefined;
  messages: Messages;
  input: Fields;
  stream: boolean;
}

export interface ChatReply extends Pick<RunReply, "id" | "calls"> {
  text: string;
  usage: NonNullable<Trace["usage"]>;
  isTruncated: boolean;
}

/** How a vendor's API writes a reply. An event is a name, if it has one, and its data. */
export interface Dialect {
  whole(reply: ChatReply): object;
  opening(id: string): [string | undefined, object][];
  text(id: string, text: string): [string | undefined, object][];
  closing(reply: ChatReply): [string | undefined, object | string][];
}

/** A bundle whose prompt has one field to fill gets the user's last message there. */
function requestFor({ messages, input }: Chat, { bundle, reader }: Served): Request {
  const open = reader.fields.filter((name) => !(name in input) && name !== "messages");
  const asked = messages.findLastIndex(({ role }) => role === "user");
  const [field] = open;
  if (open.length > 1) {
    throw badInput(
      "missing_field",
      `The agent needs the fields ${open.join(", ")}. A message can fill one: send the others in "input".`,
    );
  }
  if (field === undefined || asked < 0) return { fields: input, messages };
  const fields = { [field]: messages[asked]?.content, ...input };
  return bundle.prompt
    ? { fields, messages: messages.slice(0, asked), after: messages.slice(asked + 1) }
    : { fields, messages };
}

function chatReply({ served, trace }: Answer): ChatReply {
  const reply = replyOf(served, trace);
  const isTruncated = reply.error?.code === "truncated";
  if (reply.error && !isTruncated) throw new HttpError(502, reply.error.code, reply.error.message);
  const text = reply.action
    ? `This needs an approval before it can go on. Its reference is ${reply.action.id}.`
    : (reply.output ?? "");
  return {
    id: reply.id,
    calls: reply.calls,
    text,
    isTruncated,
    usage: trace.usage ?? { inputTokens: 0, outputTokens: 0 },
  };
}

function headersOf({ version, digest }: Served, id: string): Record<string, string> {
  return { "x-gate-run": id, "x-gate-version": version, "x-gate-digest": digest };
}

export async function answerChat(call: Call<unknown>, chat: Chat, dialect: Dialect): Promise<Response> {
  const granted = call.agent(chat.agent);
  await refuseConflicts(chat, granted);
  const { active } = granted.gateway.view;
  const fields = active ? requestFor(chat, active).fields : chat.input;
  const request = { fields, requestFor: (served: Served) => requestFor(chat, served), maxTokens: chat.maxTokens };
  if (chat.stream) {
    const run: StreamedRun = (listeners) => call.metrics.counted(granted, chat.key, Object.assign(request, listeners));
    return streamed(run, dialect, granted.workspace.warn);
  }
  const answer = await call.metrics.counted(granted, chat.key, request);
  return jsonResponse(dialect.whole(chatReply(answer)), 200, headersOf(answer.served, answer.id));
}

type StreamedRun = (listeners: Pick<LiveRequest, "onStart" | "onText">) => Promise<Answer>;

/** The response begins with the first text, so that a run which fails before any still gets an honest status. */
function streamed(run: StreamedRun, dialect: Dialect, log: (message: string) => void): Promise<Response> {
  return new Promise((resolve, reject) => {
    const events = eventStream();
    let started: { id: string; served: Served } | undefined;
    let sent: string | undefined;
    const say = (text: string): void => {
      if (!started) return;
      if (sent === undefined) {
        resolve(
          new Response(events.body, {
            headers: { "content-type": "text/event-stream", ...headersOf(started.served, started.id) },
          }),
        );
        for (const event of dialect.opening(started.id)) events.send(event);
      }
      sent = (sent ?? "") + text;
      for (const event of text ? dialect.text(started.id, text) : []) events.send(event);
    };
    const finish = (answer: Answer): void => {
      const reply = chatReply(answer);
      if (!reply.text.startsWith(sent ?? ""))
        throw new HttpError(502, "stream_mismatch", "The provider's final reply is not the text that it streamed.");
      say(reply.text.slice(sent?.length));
      for (const event of dialect.closing(reply)) events.send(event);
    };
    const onStart = (id: string, served: Served): void => {
      started = { id, served };
    };
    run({ onStart, onText: say })
      .then(finish)
      .catch((error: unknown) =>
        sent === undefined ? reject(error) : events.send(["error", errorBody(asHttpError(error, log))]),
      )
      .finally(events.close);
  });
}

/** Server-sent events. A client that goes away does not stop the run, whose writes and record still matter. */
function eventStream(): {
  body: ReadableStream;
  send(event: [string | undefined, object | string]): void;
  close(): void;
} {
  let sink: ReadableStreamDefaultController | undefined;
  const body = new ReadableStream({
    start(controller) {
      sink = controller;
    },
    cancel() {
      sink = undefined;
    },
  });
  return {
    body,
    send: ([name, data]) =>
      sink?.enqueue(
        Buffer.from(
          `${name ? `event: ${name}\n` : ""}data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`,
        ),
      ),
    close() {
      sink?.close();
      sink = undefined;
    },
  };
}
