import { createHash } from "node:crypto";
import { localServer } from "./server.ts";

export const sha256 = (content) => createHash("sha256").update(content).digest("hex");
export const commitOf = (content) => createHash("sha1").update(content).digest("hex");

const FILE = "tiny-q4_k_m.gguf";
export const URI = `hf:acme/tiny-GGUF/${FILE}`;

/**
 * Stands in for Hugging Face: a hub that redirects to storage at another origin. The last of `commits` is main.
 * `storage.answer` may replace what storage says.
 */
export async function localHub(...commits) {
  const storage = await localServer((request, response) => {
    const whole = commits.find((content) => request.url === `/${sha256(content)}`);
    const from = Number(/bytes=(\d+)-/.exec(request.headers.range)?.[1] ?? 0);
    const usual = { status: from > 0 ? 206 : 200, body: whole.slice(from) };
    return storage.answer && request.method === "GET" ? storage.answer(usual, response) : usual;
  });
  const { url, requests } = await localServer(({ url }) => {
    if (url === "/api/models/acme/tiny-GGUF/revision/main") {
      return { body: { siblings: ["README.md", FILE, "tiny-q8_0.gguf"].map((rfilename) => ({ rfilename })) } };
    }
    const [, revision, file] = /^\/acme\/tiny-GGUF\/resolve\/(\w+)\/(.*)$/.exec(url) ?? [];
    const content = revision === "main" ? commits.at(-1) : commits.find((one) => commitOf(one) === revision);
    if (!content || file !== FILE) return { status: 404 };
    const headers = {
      location: `${storage.url}/${sha256(content)}`,
      "x-repo-commit": commitOf(content),
      "x-linked-etag": `"${sha256(content)}"`,
      "x-linked-size": content.length,
    };
    return { status: 302, headers };
  });
  return { commits, requests, storage, env: { HF_ENDPOINT: url, HF_TOKEN: "test-token" } };
}
