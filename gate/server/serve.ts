import { once } from "node:events";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import * as z from "zod";
import { badInput, codeOf, messageOf, outOfReach } from "../../registry/errors.ts";
import { parse } from "../../registry/parse.ts";
import { Gateway, nowAndThen } from "../../stages/gateway.ts";
import { log } from "../operations/log.ts";
import { describeEvent } from "../reports/history.ts";
import type { Workspace } from "../workspace.ts";
import { isLoopback } from "./access.ts";
import { createApp } from "./app.ts";
import type { Hosted } from "./endpoint.ts";
import { listTokens } from "./tokens.ts";

export interface ServeOptions {
  /** 0 takes any free one. */
  port?: number | undefined;
  host?: string | undefined;
  requireTokens?: boolean | undefined;
  /** Told of each change that the controller makes. */
  onChange?: ((message: string) => void) | undefined;
}

export interface RunningServer {
  url: string;
  /** Lets the requests in flight finish first. */
  close(): Promise<void>;
}

const TOKEN_REFRESH_MS = 1000;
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
  const refreshTokens = (): void => {
    // While the store is out of reach, the last list stands.
    for (const one of hosted)
      listTokens(one.workspace).then(
        (tokens) => Object.assign(one, { tokens }),
        (error) => warn(messageOf(error)),
      );
  };
  const refreshing = setInterval(refreshTokens, TOKEN_REFRESH_MS);
  const close = async (): Promise<void> => {
    clearInterval(refreshing);
    const [idle, late] = [
      setInterval(() => server.closeIdleConnections(), 20),
      setTimeout(() => server.closeAllConnections(), GRACE_MS),
    ];
    await new Promise((resolve) => server.close(resolve));
    clearInterval(idle);
    clearTimeout(late);
    await Promise.all(hosted.map(({ gateway }) => gateway.close(GRACE_MS)));
  };

  try {
    for (const workspace of workspaces) {
      const tokens = await listTokens(workspace);
      if (needsToken && tokens.size === 0) {
        throw badInput(
          "no_tokens",
          `Serving ${workspace.agent} on ${host} needs a token. Run gate token create <name> --role run.`,
        );
      }
      const gateway = await Gateway.open(workspace, async (event) => {
        const { events, versions } = await log(workspace);
        const written = events.findLast(({ type, bundle }) => type === event.type && bundle === event.bundle);
        if (written) onChange?.(`${workspace.agent}: ${describeEvent(written, versions)}`);
      });
      hosted.push({ workspace, tokens, gateway });
    }
    server.on("request", getRequestListener(createApp(hosted, needsToken, warn).fetch));
    await once(server.listen(port, host), "listening").catch((error: unknown) => {
      const problem = codeOf(error) === "EADDRINUSE" ? "It is in use: choose another with --port." : messageOf(error);
      throw outOfReach("cannot_listen", `gate cannot listen on ${host}:${port}. ${problem}`, error);
    });
  } catch (error) {
    await close();
    throw error;
  }
  const address = server.address();
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${typeof address === "object" ? address?.port : port}`,
    close,
  };
}
