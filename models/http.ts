import { EnvHttpProxyAgent } from "undici";
import { codeOf } from "../registry/errors.ts";
import { MB } from "../registry/files/text.ts";
import { connectionFailure, type Peer } from "./http-failure.ts";
import { Fault } from "./model.ts";
import type { Environment } from "./secrets.ts";

export const MAX_REPLY_BYTES = 16 * MB;

export interface HttpCall {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body: string | undefined;
}

export interface HttpAnswer {
  status: number;
  body: string;
  header(name: string): string | undefined;
}

/** Kept-alive connections, through the proxy that the environment names. Redirects are not followed: they would carry keys. */
export class HttpClient {
  readonly #agent: EnvHttpProxyAgent;

  constructor(env: Environment) {
    const noProxy = env.no_proxy ?? env.NO_PROXY ?? "";
    this.#agent = new EnvHttpProxyAgent({
      httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? "",
      httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? "",
      noProxy: noProxy === "*" ? noProxy : `localhost,127.0.0.1,[::1],${noProxy}`,
      // The trial's stopwatch is the only time limit.
      headersTimeout: 0,
      bodyTimeout: 0,
      maxResponseSize: MAX_REPLY_BYTES,
    });
  }

  async send(peer: Peer, { url, method, headers, body }: HttpCall, signal?: AbortSignal): Promise<HttpAnswer> {
    try {
      const path = url.pathname + url.search;
      const answer = await this.#agent.request({ origin: url.origin, path, method, headers, body, signal });
      const header = (name: string): string | undefined => answer.headers[name]?.toString();
      return { status: answer.statusCode, body: await answer.body.text(), header };
    } catch (error) {
      if (codeOf(error) !== "UND_ERR_RES_EXCEEDED_MAX_SIZE") throw connectionFailure(peer, error);
      throw new Fault("crash", `${peer.address} sent over ${MAX_REPLY_BYTES / MB} MB`);
    }
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }
}
