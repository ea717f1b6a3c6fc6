import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import * as z from "zod";
import { badInput, codeOf, messageOf, outOfReach } from "../../registry/errors.ts";
import { parse } from "../../registry/parse.ts";
import { Gateway } from "../../stages/gateway.ts";
import { nowAndThen } from "../../stages/now-and-then.ts";
import { log } from "../operations/log.ts";
import { describeEvent } from "../reports/history.ts";
import type { Workspace } from "../workspace.ts";
import { isLoopback } from "./access.ts";
import { createApp } from "./app.ts";
import { onceLive } from "./claims.ts";
import type { Hosted } from "./endpoint.ts";
import { listTokens } from "./tokens.ts";

export interface ServeOptions {
  /** 0 takes any free one. */
  port?: number | undefined;
  host?: string | undefined;
  requireTokens?: boolean | undefined;
  /** Lets the server replace the global Request and Response with quicker ones. */
  ownsProcess?: boolean | undefined;
  /** Told of each change that the controller makes. */
  onChange?: ((message: string) => void) | undefined;
}

export interface RunningServer {
  url: string;
  /** Lets the requests in flight finish first. */
  close(): Promise<void>;
}

const TOKEN_REFRESH_MS = 500;
const GRACE_MS = 10_000;

export async function serve(
  workspaces: readonly [Workspace, ...Workspace[]],
  options: ServeOptions = {},
): Promise<RunningServer> {
  const { port = 4141, host = "127.0.0.1", onChange } = options;
  parse(z.int().min(0).max(65_535), port, "port");
  const needsToken = options.requireTokens || !isLoopback(host);
  const warn = nowAndThen(workspaces[0].warn);
  const hosted: Hosted[] = [];
  const server = createServer({ keepAliveTimeout: 65_000 });
  const stop = new AbortController();
  const close = async (): Promise<void> => {
    stop.abort();
    await finishRequests(server);
    await Promise.all(hosted.map(({ gateway }) => gateway.close(GRACE_MS)));
  };

  try {
    for (const workspace of workspaces) {
      const tokens = await listTokens(workspace);
      if (needsToken && tokens.size === 0) {
        const problem = `Serving ${workspace.agent} on ${host} needs a token.`;
        throw badInput("no_tokens", `${problem} Run gate token create <name> --role run.`);
      }
      const gateway = await openGateway(workspace, onChange);
      hosted.push({ workspace, tokens, gateway, onceLive: onceLive(workspace, gateway) });
    }
    for (const one of hosted) void followTokens(one, stop.signal, warn);
    server.on(
      "request",
      getRequestListener(createApp(hosted, needsToken, warn).fetch, {
        overrideGlobalObjects: options.ownsProcess ?? false,
      }),
    );
    return { url: await listen(server, host, port), close };
  } catch (error) {
    await close();
    throw error;
  }
}

function openGateway(workspace: Workspace, onChange: ServeOptions["onChange"]): Promise<Gateway> {
  return Gateway.open(workspace, async (event) => {
    const { events, versions } = await log(workspace);
    const written = events.findLast(({ type, bundle }) => type === event.type && bundle === event.bundle);
    if (written) onChange?.(`${workspace.agent}: ${describeEvent(written, versions)}`);
  });
}

/** One read at a time, so that an old list never lands on a newer one. While the store is out of reach, the last stands. */
async function followTokens(one: Hosted, signal: AbortSignal, warn: (message: string) => void): Promise<void> {
  while (await sleep(TOKEN_REFRESH_MS, true, { signal }).catch(() => false)) {
    try {
      one.tokens = await listTokens(one.workspace);
    } catch (error) {
      if (!signal.aborted) warn(messageOf(error));
    }
  }
}

async function listen(server: Server, host: string, port: number): Promise<string> {
  await once(server.listen(port, host), "listening").catch((error: unknown) => {
    const problem = codeOf(error) === "EADDRINUSE" ? "It is in use: choose another with --port." : messageOf(error);
    throw outOfReach("cannot_listen", `gate cannot listen on ${host}:${port}. ${problem}`, error);
  });
  const address = server.address();
  return `http://${host.includes(":") ? `[${host}]` : host}:${typeof address === "object" ? address?.port : port}`;
}

async function finishRequests(server: Server): Promise<void> {
  const idle = setInterval(() => server.closeIdleConnections(), 20);
  const late = setTimeout(() => server.closeAllConnections(), GRACE_MS);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(idle);
  clearTimeout(late);
}
