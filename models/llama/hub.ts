import { constants } from "node:fs";
import { open } from "node:fs/promises";
import { type Dispatcher, EnvHttpProxyAgent, request } from "undici";
import * as z from "zod";
import { badInput, GateError, interrupted, messageOf, outOfReach } from "../../registry/errors.ts";
import { listSome, megabytes, quote } from "../../registry/wording.ts";
import { proxySettings } from "../http.ts";
import type { Environment } from "../secrets.ts";
import { refuseSplit } from "./gguf.ts";

export interface Watch {
  signal?: AbortSignal | undefined;
  /** Told what is about to be downloaded, in words. */
  onStart?: ((what: string) => void) | undefined;
  /** In bytes. */
  onProgress?: ((progress: { done: number; total: number }) => void) | undefined;
}

/** One file at one commit. */
export interface HubFile {
  pinned: string;
  url: URL;
  /** Undefined where a mirror does not say. */
  commit: string | undefined;
  sha256: string | undefined;
  bytes: number;
}

type Answer = Dispatcher.ResponseData;

const REFERENCE = /^hf:(?:\/\/)?(\w[\w.-]*\/\w[\w.-]*)(?::(\w+)|\/([^#]+\.gguf))?(?:#([\w./-]+))?$/i;
const Listing = z.object({ siblings: z.array(z.object({ rfilename: z.string() })) });
const DEFAULT_QUANTISATION = "Q4_K_M";
const MOST_REDIRECTS = 5;
/** Attempts in a row that may end without one more byte. */
const MOST_STALLS = 3;
const SILENCE_MS = 60_000;
const ADVICE: Record<number, string> = {
  401: "Check the name. A private or gated model needs HF_TOKEN.",
  403: "A gated model needs its licence accepted, and HF_TOKEN.",
  404: "Check the repository, the file and the revision.",
};

/** Hugging Face, or the mirror that HF_ENDPOINT names. */
export class Hub {
  readonly #endpoint: string;
  readonly #token: string | undefined;
  readonly #dispatcher: Dispatcher;
  readonly #watch: Watch;

  constructor(env: Environment, watch: Watch) {
    this.#endpoint = (env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
    if (!URL.canParse(this.#endpoint)) throw badInput("invalid_input", "HF_ENDPOINT is not a URL.");
    this.#token = env.HF_TOKEN;
    this.#watch = watch;
    const timeouts = { headersTimeout: SILENCE_MS, bodyTimeout: SILENCE_MS };
    this.#dispatcher = new EnvHttpProxyAgent({ ...proxySettings(env), ...timeouts });
  }

  async resolve(uri: string): Promise<HubFile> {
    const [, repository, quantisation = DEFAULT_QUANTISATION, named, revision = "main"] = REFERENCE.exec(uri) ?? [];
    if (!repository || uri.split(/[/#]/).includes("..")) {
      const forms = "Write hf:owner/repository/file.gguf or hf:owner/repository:Q4_K_M, then #revision if you like.";
      throw badInput("invalid_input", `${quote(uri)} is not a model reference. ${forms}`);
    }
    const file = named ?? (await this.#find(repository, revision, quantisation));
    refuseSplit(file);
    const path = file.split("/").map(encodeURIComponent).join("/");
    const at = (name: string): URL =>
      new URL(`${this.#endpoint}/${repository}/resolve/${encodeURIComponent(name)}/${path}`);
    // The hub describes a large file in the headers of its redirect to it.
    const seen: Answer["headers"] = {};
    const last = await this.#send("HEAD", at(revision), {}, seen);
    await last.body.dump();
    const commit = /^[0-9a-f]{40}$/.exec(String(seen["x-repo-commit"]))?.[0];
    return {
      pinned: `hf:${repository}/${file}#${commit ?? revision}`,
      url: at(commit ?? revision),
      commit,
      sha256: /\b[0-9a-f]{64}\b/.exec(String(seen["x-linked-etag"]))?.[0],
      bytes: Number(seen["x-linked-size"] ?? last.headers["content-length"] ?? Number.NaN),
    };
  }

  /** Completes the file at `path`, from wherever an earlier attempt left off. */
  async download({ url, bytes, pinned }: HubFile, path: string): Promise<void> {
    this.#watch.onStart?.(bytes ? `${pinned} (${megabytes(bytes)})` : pinned);
    // Each byte is written at its own offset, so two processes that pull at once write the same file.
    const file = await open(path, constants.O_WRONLY | constants.O_CREAT);
    try {
      for (let stalls = 0, done = (await file.stat()).size; !(done >= bytes); ) {
        const before = done;
        try {
          const { statusCode, body } = await this.#send("GET", url, done > 0 ? { range: `bytes=${done}-` } : {});
          if (statusCode !== 206) done = 0;
          for await (const chunk of body) {
            done += (await file.writev([chunk], done)).bytesWritten;
            this.#watch.onProgress?.({ done, total: bytes || done });
          }
          if (Number.isNaN(bytes)) return;
          if (done < bytes) throw new Error(`it ended after ${done} of ${bytes} bytes`);
        } catch (error) {
          stalls = done > before ? 0 : stalls + 1;
          if (error instanceof GateError || this.#watch.signal?.aborted || stalls >= MOST_STALLS) throw error;
        }
      }
    } finally {
      await file.close();
    }
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  async #find(repository: string, revision: string, quantisation: string): Promise<string> {
    const url = new URL(`${this.#endpoint}/api/models/${repository}/revision/${encodeURIComponent(revision)}`);
    const { siblings } = Listing.parse(await (await this.#send("GET", url)).body.json());
    const files = siblings.map(({ rfilename }) => rfilename).filter((name) => /^(?!mmproj).*\.gguf$/.test(name));
    const matches = files.filter((name) => new RegExp(`[._-]${quantisation}\\.gguf$`, "i").test(name));
    if (matches[0] && matches.length === 1) return matches[0];
    const choices = files.length > 0 ? `Name one of: ${listSome(files, 12)}.` : "It has no GGUF file.";
    throw badInput("invalid_input", `hf:${repository} has no single ${quantisation} file. ${choices}`);
  }

  /** Follows redirects. `seen` gains the headers of each answer, and the earliest wins. */
  async #send(method: "GET" | "HEAD", start: URL, more = {}, seen: Answer["headers"] = {}): Promise<Answer> {
    for (let url = start, hops = 0; ; hops++) {
      // The token is for the hub, not for the storage that it redirects to.
      const token = url.origin === start.origin && this.#token;
      const headers = { ...more, "accept-encoding": "identity", ...(token && { authorization: `Bearer ${token}` }) };
      const answer = await request(url, { method, headers, dispatcher: this.#dispatcher, signal: this.#watch.signal });
      Object.assign(seen, { ...answer.headers, ...seen });
      const {
        statusCode: status,
        headers: { location },
      } = answer;
      if (status < 300) return answer;
      await answer.body.dump();
      const problem = `${url.host} answered ${status}. ${ADVICE[status] ?? ""}`.trim();
      if (status >= 500) throw new Error(problem);
      if (status >= 400 || !location || hops >= MOST_REDIRECTS) throw outOfReach("download_failed", problem);
      url = new URL(String(location), url);
    }
  }
}

export function downloadFailure(uri: string, error: unknown, { signal }: Watch): unknown {
  if (signal?.aborted) return interrupted("Stopped. Pull it again to go on from here.");
  if (error instanceof GateError && error.code !== "download_failed") return error;
  return outOfReach("download_failed", `${uri} could not be downloaded: ${messageOf(error)}`, error);
}
