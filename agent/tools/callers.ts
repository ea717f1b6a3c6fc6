import { excerpt, statusFailure } from "../../models/http-failure.ts";
import type { Stopwatch } from "../../models/stopwatch.ts";
import { type Binding, type HttpBinding, PLACEHOLDER, type ToolSpec } from "../../registry/agent-parts.ts";
import { type Fields, toText } from "../../registry/fields.ts";
import { jsonIn } from "../../registry/json.ts";
import { Thrown } from "../code/program.ts";
import type { Outfit } from "../outfit.ts";

/** An `error` is the tool's own answer, which the model gets to see. */
export type ToolAnswer = { result: unknown } | { error: string };

/** Makes one attempt. Rejects with a Fault when the tool hangs or dies, and a ProviderError when it is out of reach. */
export type Caller = (args: Fields, idempotencyKey: string | undefined, stopwatch: Stopwatch) => Promise<ToolAnswer>;

/** Nothing is started, and no variable is read, until the first call: a tool that every case mocks needs neither. */
export function callerFor(
  tool: ToolSpec,
  { module, export: name, http, mcp }: Binding,
  outfit: Outfit,
): Caller | undefined {
  const repeatable = tool.effect === "read" || tool.idempotent;
  const once = ((): Caller | undefined => {
    if (http) return (args, key, stopwatch) => callHttp(tool, http, outfit, args, key, stopwatch);
    if (mcp) return async (...call) => (await outfit.mcp(mcp.command)).call(mcp.tool ?? tool.name, ...call);
    if (!module) return undefined;
    return async (args, idempotencyKey, stopwatch) => {
      const context = { tool: tool.name, mode: outfit.mode, idempotencyKey };
      try {
        return {
          result: await outfit.call(
            { module, export: name ?? tool.name, orDefault: !name },
            [args, context],
            stopwatch,
          ),
        };
      } catch (error) {
        if (error instanceof Thrown) return { error: error.message };
        throw error;
      }
    };
  })();
  if (!once || !repeatable) return once;
  const retry = outfit.retrier(`${tool.name} ${JSON.stringify([module, http, mcp])}`);
  return (args, key, stopwatch) => retry(stopwatch, () => once(args, key, stopwatch));
}

async function callHttp(
  tool: ToolSpec,
  binding: HttpBinding,
  outfit: Outfit,
  args: Fields,
  key: string | undefined,
  stopwatch: Stopwatch,
): Promise<ToolAnswer> {
  const { secrets } = outfit;
  const { method = "POST" } = binding;
  const parts = binding.url.split(PLACEHOLDER);
  const named = parts.filter((_part, index) => index % 2 === 1);
  const textOf = (name: string): string => toText(name === "tool" && !("tool" in args) ? tool.name : args[name]);
  // Encoding leaves dots as they are, and a path would climb on them.
  const unusable = named.find((name) => /^\.{0,2}$|\p{Cs}/u.test(textOf(name)));
  if (unusable) return { error: `${unusable} cannot be part of an address` };
  const address = parts.map((part, index) => (index % 2 === 1 ? encodeURIComponent(textOf(part)) : part)).join("");
  const url = outfit.url(address);
  const hasBody = method !== "GET" && method !== "DELETE";
  for (const [name, value] of hasBody ? [] : Object.entries(args)) {
    if (!named.includes(name) && !url.searchParams.has(name)) url.searchParams.append(name, toText(value));
  }

  const peer = { address: binding.url, secrets };
  const headers = { ...outfit.headers(binding.headers), ...(key && { "idempotency-key": key }) };
  const http = await outfit.http();
  const call = { url, method, headers, body: hasBody ? JSON.stringify(args) : undefined };
  const { status, body, header } = await stopwatch.time((stop) => http.send(peer, call, stop));
  if (status >= 200 && status < 300) {
    const text = secrets.scrubAnswer(body);
    return { result: jsonIn(text) ?? text };
  }
  const isItsAnswer = status >= 400 && status < 500 && ![401, 408, 429].includes(status);
  if (isItsAnswer) return { error: `${status} ${excerpt(peer, body)}` };
  throw statusFailure(peer, status, body, header);
}
