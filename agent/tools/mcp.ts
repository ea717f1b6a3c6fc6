import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { CallToolResultSchema, JSONRPCMessageSchema, McpError } from "@modelcontextprotocol/sdk/types.js";
import { Fault } from "../../models/model.ts";
import type { Stopwatch } from "../../models/stopwatch.ts";
import type { Fields } from "../../registry/fields.ts";
import { jsonIn } from "../../registry/json.ts";
import { VERSION } from "../../registry/package-root.ts";
import { NO_TIMEOUT_MS } from "../../registry/time.ts";
import { clip } from "../../registry/wording.ts";
import { Child, type Launch } from "../code/child.ts";
import { Pool } from "../code/pool.ts";
import type { ToolAnswer } from "./callers.ts";

export interface McpServer {
  call(tool: string, args: Fields, idempotencyKey: string | undefined, stopwatch: Stopwatch): Promise<ToolAnswer>;
  close(): Promise<void>;
}

const UNTIMED = { timeout: NO_TIMEOUT_MS };

export function openMcpServer(launch: Launch): McpServer {
  const pool = new Pool(launch.command.join(" "), () => {
    const child = new Child(launch);
    const client = new Client({ name: "gate", version: VERSION });
    const ready = client
      .connect(transportOver(child), UNTIMED)
      .catch((error: unknown) => Promise.reject(child.ending ?? error));
    return { child, client, ready };
  });
  return {
    call: (name, args, idempotencyKey, stopwatch) =>
      pool.use(stopwatch, async ({ child, client }) => {
        child.beginCall();
        try {
          const params = { name, arguments: args, ...(idempotencyKey && { _meta: { idempotencyKey } }) };
          const answer = await client.request({ method: "tools/call", params }, CallToolResultSchema, UNTIMED);
          const text = answer.content.map((part) => (part.type === "text" ? part.text : `[${part.type}]`)).join("\n");
          return answer.isError
            ? { error: clip(text, 2000) }
            : { result: answer.structuredContent ?? jsonIn(text) ?? text };
        } catch (error) {
          if (error instanceof McpError && !child.ending) return { error: clip(error.message, 2000) };
          throw child.ending ?? new Fault("crash", `the MCP server's answer cannot be read`);
        }
      }),
    close: () => pool.close(),
  };
}

/** The SDK's own stdio transport neither bounds a server's output nor stops the processes that the server starts. */
function transportOver(child: Child): Transport {
  const transport: Transport = {
    start: async () =>
      child.listen({
        onMessage(message) {
          const parsed = JSONRPCMessageSchema.safeParse(message);
          if (parsed.success) transport.onmessage?.(parsed.data);
        },
        onEnd: () => transport.onclose?.(),
      }),
    send: async (message) => child.send(message),
    close: () => child.stop(),
  };
  return transport;
}
