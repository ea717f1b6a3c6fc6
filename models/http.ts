import EnvHttpProxyAgent from "undici/lib/dispatcher/env-http-proxy-agent.js";
import { codeOf } from "../registry/errors.ts";
import { MB } from "../registry/files/text.ts";
import { connectionFailure, type Peer } from "./http-failure.ts";
import { Fault } from "./model.ts";
import type { Environment } from "./secrets.ts";
import type { Stop } from "./stopwatch.ts";

const MAX_REPLY_BYTES = 16 * MB;

export interface HttpCall {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body: string | undefined;
  /** Given the body of a 200 as it arrives. */
  onChunk?: ((chunk: Buffer) => void) | undefined;
}

export interface HttpAnswer {
  status: number;
  body: string;
  header(name: string): string | undefined;
}

export function proxySettings(env: Environment): { httpProxy: string; httpsProxy: string; noProxy: string } {
  const noProxy = env.no_proxy ?? env.NO_PROXY ?? "";
  return {
    httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? "",
    httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? "",
    noProxy: noProxy === "*" ? noProxy : `localhost,127.0.0.1,[::1],${noProxy}`,
  };
}

/** Kept-alive connections, through the proxy that the environment names. Redirects are not followed: they would carry keys. */
export class HttpClient {
  readonly #agent: EnvHttpProxyAgent;

  constructor(env: Environment) {
    this.#agent = new EnvHttpProxyAgent({
      ...proxySettings(env),
      // The trial's stopwatch is the only time limit.
      headersTimeout: 0,
      bodyTimeout: 0,
      maxResponseSize: MAX_REPLY_BYTES,
    });
  }

  /** Uses undici's handler interface: a stream for each reply would cost as much as the rest of the call. */
  send(peer: Peer, { url, method, headers, body, onChunk }: HttpCall, stop?: Stop): Promise<HttpAnswer> {
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let head: Omit<HttpAnswer, "body">;
      this.#agent.dispatch(
        { origin: url.origin, path: url.pathname + url.search, method, headers, body },
        {
          onRequestStart: (call) => stop?.onStop((reason) => call.abort(new Error("stopped", { cause: reason }))),
          onResponseStart(_call, status, received) {
            head = { status, header: (name) => received[name]?.toString() };
          },
          onResponseData(_call, chunk) {
            chunks.push(chunk);
            if (head.status === 200) onChunk?.(chunk);
          },
          onResponseEnd: () =>
            resolve({ status: head.status, header: head.header, body: Buffer.concat(chunks).toString() }),
          onResponseError(_call, error) {
            const isFlood = codeOf(error) === "UND_ERR_RES_EXCEEDED_MAX_SIZE";
            const flood = `${peer.address} sent over ${MAX_REPLY_BYTES / MB} MB`;
            reject(isFlood ? new Fault("crash", flood) : connectionFailure(peer, error));
          },
        },
      );
    });
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }
}
