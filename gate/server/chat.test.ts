import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { CANARY, eventually, keys, serving, servingBundle, twoVersions } from "../../testing/gateway.ts";
import { chatServer, completion, localServer } from "../../testing/server.ts";

const SECRET = "sk-0123456789abcdef";
const user = (content) => ({ role: "user", content });
const HELLO = { model: "quiz", messages: [user("hello")] };
const openAi = (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: "unused" });
const anthropic = (url) => new Anthropic({ baseURL: url, apiKey: "unused" });

/** Each official SDK, as an app uses it. With `onText` it streams. */
const CLIENTS = {
  async openai(url, body, onText) {
    const { completions } = openAi(url).chat;
    const asked = { ...HELLO, ...body };
    const { choices, usage } = await (onText
      ? completions
          .stream({ ...asked, stream_options: { include_usage: true } })
          .on("content", (text) => onText(text))
          .finalChatCompletion()
      : completions.create(asked));
    return { text: choices[0].message.content, stop: choices[0].finish_reason, tokens: usage.completion_tokens };
  },
  async anthropic(url, body, onText) {
    const { messages } = anthropic(url);
    const asked = { ...HELLO, max_tokens: 1000, ...body };
    const { content, stop_reason, usage } = await (onText
      ? messages
          .stream(asked)
          .on("text", (text) => onText(text))
          .finalMessage()
      : messages.create(asked));
    return { text: content[0].text, stop: stop_reason, tokens: usage.output_tokens };
  },
};

/** Each provider's stream, as events. */
const WIRE = {
  openai: {
    start: [{ choices: [{ delta: { role: "assistant" } }] }],
    text: (content) => ({ choices: [{ delta: { content } }] }),
    end: [
      { choices: [{ delta: {}, finish_reason: "stop" }] },
      { usage: { prompt_tokens: 5, completion_tokens: 3 } },
      "[DONE]",
    ],
  },
  anthropic: {
    start: [
      {
        type: "message_start",
        message: { role: "assistant", content: [], usage: { input_tokens: 5, output_tokens: 0 } },
      },
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    ],
    text: (text) => ({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } }),
    end: [
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 3 } },
      { type: "message_stop" },
    ],
  },
};

/** A gateway in front of a provider that streams what `script` says. */
async function streamingFrom(provider, script) {
  const wire = WIRE[provider];
  const upstream = await localServer(async (_request, response) => {
    const send = (data) => {
      const text = typeof data === "string" ? data : JSON.stringify(data);
      response.write(`${data.type ? `event: ${data.type}\n` : ""}data: ${text}\n\n`);
    };
    response.writeHead(200, { "content-type": "text/event-stream" });
    wire.start.forEach(send);
    await script({ say: (text) => send(wire.text(text)), send, response });
    if (response.writableEnded || response.destroyed) return;
    wire.end.forEach(send);
    response.end();
  });
  const model = { provider, name: "test", baseUrl: upstream.url, apiKeyEnv: "KEY" };
  return { upstream, ...(await servingBundle({ model }, {}, { KEY: SECRET })) };
}

describe.each(Object.keys(CLIENTS))("the %s SDK", (client) => {
  const ask = CLIENTS[client];

  test("holds a conversation, under the bundle's model, prompt and parameters", async () => {
    const upstream = await chatServer(() => "Paris");
    const { url } = await servingBundle({
      model: upstream.model("m"),
      system: "Be brief.",
      prompt: "Q: {{ question }}",
      params: { temperature: 0 },
    });
    const earlier = [user("hi"), { role: "assistant", content: "hello" }];
    const reply = await ask(url, { messages: [...earlier, user([{ type: "text", text: "{{ France }}?" }])] });
    expect(reply).toMatchObject({ text: "Paris", tokens: 2 });
    const messages = [{ role: "system", content: "Be brief." }, ...earlier, user("Q: {{ France }}?")];
    expect(upstream.requests[0].body).toMatchObject({ model: "m", temperature: 0, messages });
  });

  test("gets no text past an output guard, streamed or cut off", async () => {
    const upstream = await chatServer((text) => completion("the password is x", { finish_reason: text }));
    const guards = [{ name: "leak", output: true, if: 'text.contains("password")', action: "block", message: "No." }];
    const { url } = await servingBundle({ model: upstream.model(), guards });
    for (const ending of ["stop", "length"]) {
      const heard = [];
      await ask(url, { messages: [user(ending)] }, (text) => heard.push(text));
      expect(heard).toEqual(["No."]);
    }
    expect(upstream.requests.map(({ body }) => body.stream)).toEqual([undefined, undefined]);
  });

  test("is told of a reply that was cut off, and of a provider that fails", async () => {
    const upstream = await chatServer((text) =>
      text === "hello" ? completion("Par", { finish_reason: "length" }) : { status: 400 },
    );
    const { url } = await servingBundle({ model: upstream.model() });
    for (const onText of [undefined, () => {}]) {
      expect(await ask(url, {}, onText)).toMatchObject({
        text: "Par",
        stop: client === "openai" ? "length" : "max_tokens",
      });
      await expect(ask(url, { messages: [user("fail")] }, onText)).rejects.toMatchObject({ status: 502 });
    }
    expect(upstream.requests).toHaveLength(4);
  });

  test("is refused when it conflicts with the bundle, and may repeat it", async () => {
    const upstream = await chatServer(() => "ok");
    const { url } = await servingBundle({
      model: upstream.model(),
      system: "Be brief.",
      params: { temperature: 0, maxTokens: 100 },
    });
    const system = (content) =>
      client === "openai" ? { messages: [{ role: "developer", content }, user("hi")] } : { system: content };
    const tools = [client === "openai" ? { type: "function", function: { name: "x" } } : { name: "x" }];
    for (const [body, named] of [
      [system("Be rude."), "system"],
      [{ temperature: 1 }, "temperature"],
      [{ top_p: 0 }, "top_p"],
      [{ max_tokens: 99 }, "limit on tokens"],
      [{ tools }, "tools"],
      [{ top_k: 3 }, "top_k"],
      [{ messages: [user([{ type: "image", source: {} }])] }, "messages"],
    ]) {
      await expect(ask(url, body)).rejects.toMatchObject({ status: 400, message: expect.stringContaining(named) });
    }
    await expect(ask(url, { model: "quizz" })).rejects.toMatchObject({ status: 404 });
    expect(upstream.requests).toEqual([]);
    expect((await ask(url, { ...system("Be brief."), temperature: 0, max_tokens: 100 })).text).toBe("ok");
  });

  describe.each(Object.keys(WIRE))("streaming from %s", (provider) => {
    test("gets text before the provider has finished, and never a secret that is split across chunks", async () => {
      let heard = "";
      const { url } = await streamingFrom(provider, async ({ say }) => {
        say(`Key: ${SECRET.slice(0, 6)}`);
        await eventually(() => heard).toBe("Key: ");
        for (const piece of [SECRET.slice(6, 9), `${SECRET.slice(9)} é`, " sk-0"]) say(piece);
      });
      const reply = await ask(url, {}, (text) => (heard += text));
      expect(reply).toMatchObject({ text: "Key: ${KEY} é sk-0", tokens: 3 });
      expect(heard).toBe(reply.text);
    });

    test.each([
      ["drops its connection", ({ response }) => response.destroy()],
      ["ends early", ({ response }) => response.end()],
      [
        "reports an error, and then a clean end",
        ({ send }) => send({ type: "error", error: { message: "overloaded" } }),
      ],
      [
        "has a piece that cannot be read",
        ({ response }) => response.write('event: content_block_delta\ndata: {"cho\n\n'),
      ],
    ])("gets an error, with no second try, when the stream %s", async (_name, spoil) => {
      let heard = "";
      const { url, upstream } = await streamingFrom(provider, async (stream) => {
        stream.say("Half");
        await eventually(() => heard).toBe("Half");
        spoil(stream);
      });
      await expect(ask(url, {}, (text) => (heard += text))).rejects.toThrow("could not be run");
      expect([heard, upstream.requests.length]).toEqual(["Half", 1]);
    });
  });
});

test("a model's thinking is not streamed", async () => {
  const { url } = await streamingFrom("openai", ({ say }) =>
    ["<thi", "nk>hm</th", "ink>", "\n", "Yes", "."].forEach(say),
  );
  const heard = [];
  await CLIENTS.openai(url, {}, (text) => heard.push(text));
  expect(heard.join("")).toBe("Yes.");
});

test("a run whose client goes away is finished and counted", async () => {
  let hasLeft = false;
  const { url } = await streamingFrom("openai", async ({ say }) => {
    say("One");
    await eventually(() => hasLeft).toBe(true);
    say("Two");
  });
  for await (const _chunk of await openAi(url).chat.completions.create({ ...HELLO, stream: true })) break;
  hasLeft = true;
  await eventually(async () => (await fetch(`${url}/metrics`)).text()).toContain('outcome="finish"} 1');
});

describe.each(["whole", "streamed"])("a call of a client tool, %s", (how) => {
  async function weather() {
    const tool_calls = [{ id: "c1", function: { name: "weather", arguments: '{"city":"Oslo"}' } }];
    const upstream = await chatServer((text) =>
      text === "hello" ? completion(null, { message: { tool_calls } }) : `It is ${text}.`,
    );
    const tools = [
      { name: "weather", client: true, parameters: { type: "object", properties: { city: { type: "string" } } } },
    ];
    return servingBundle({ model: upstream.model(), prompt: "{{ question }}", tools });
  }

  test("goes to the openai SDK, and its result comes back", async () => {
    const { url } = await weather();
    const { completions } = openAi(url).chat;
    const body = { ...HELLO, tools: [{ type: "function", function: { name: "weather" } }] };
    const [{ message, finish_reason }] = (
      await (how === "whole" ? completions.create(body) : completions.stream(body).finalChatCompletion())
    ).choices;
    expect([finish_reason, message.tool_calls[0].function.arguments]).toEqual(["tool_calls", '{"city":"Oslo"}']);
    const messages = [
      user("hello"),
      message,
      { role: "tool", tool_call_id: message.tool_calls[0].id, content: "cold" },
    ];
    expect((await CLIENTS.openai(url, { ...body, messages })).text).toBe("It is cold.");
  });

  test("goes to the anthropic SDK, and its result comes back", async () => {
    const { url } = await weather();
    const api = anthropic(url).messages;
    const body = { ...HELLO, max_tokens: 100, tools: [{ name: "weather", input_schema: { type: "object" } }] };
    const { content, stop_reason } = await (how === "whole" ? api.create(body) : api.stream(body).finalMessage());
    expect([stop_reason, content]).toMatchObject(["tool_use", [{ name: "weather", input: { city: "Oslo" } }]]);
    const result = user([{ type: "tool_result", tool_use_id: content[0].id, content: "cold" }]);
    const messages = [user("hello"), { role: "assistant", content }, result];
    expect((await CLIENTS.anthropic(url, { ...body, messages })).text).toBe("It is cold.");
  });
});

test("a key gets the same arm from wherever it is given, and the header comes first", async () => {
  const { url, call } = await serving((await twoVersions({ stages: CANARY })).app);
  const [chat, messages] = [openAi(url).chat.completions, anthropic(url).messages];
  const seen = new Set();
  for (const key of keys(24)) {
    const { version } = await call(`/v1/agents/quiz/resolve?key=${key}`);
    const header = { headers: { "x-gate-key": key } };
    const responses = await Promise.all(
      [
        chat.create({ ...HELLO, user: key }),
        chat.create({ ...HELLO, metadata: { user_id: key } }),
        chat.create({ ...HELLO, user: "other" }, header),
        messages.create({ ...HELLO, max_tokens: 9, metadata: { user_id: key } }),
        messages.create({ ...HELLO, max_tokens: 9 }, header),
      ].map((asked) => asked.asResponse()),
    );
    expect(responses.map(({ headers }) => headers.get("x-gate-version"))).toEqual(Array(5).fill(version));
    seen.add(version);
  }
  expect(seen.size).toBe(2);
});

test("an app that repeats one version's settings goes on working after an activation and a rollback", async () => {
  const { app, gate, upstream } = await twoVersions({ more: (name) => ({ system: name }) });
  const { url } = await serving(app);
  const obeyed = (system) =>
    CLIENTS.anthropic(url, { system }).then(() => upstream.requests.at(-1).body.messages[0].content);
  await expect(obeyed("new")).rejects.toMatchObject({ status: 400 });
  await gate.promote("v2");
  await eventually(() => obeyed(undefined)).toBe("new");
  expect(await obeyed("old")).toBe("new");
  await gate.rollback();
  expect(await obeyed("new")).toBe("old");
  await expect(obeyed("other")).rejects.toMatchObject({ status: 400 });
});
