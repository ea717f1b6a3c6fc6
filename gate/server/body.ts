import type { IncomingMessage } from "node:http";
import { MB } from "../../registry/files/text.ts";
import { isDeeperThan, jsonIn, MAX_DEPTH } from "../../registry/json.ts";
import { HttpError } from "./http-error.ts";

const MAX_BODY_BYTES = 4 * MB;

export function readBody(incoming: IncomingMessage): Promise<unknown> {
  const tooLarge = (): HttpError =>
    new HttpError(413, "too_large", `The body is over the limit of ${MAX_BODY_BYTES / MB} MB.`);
  if (Number(incoming.headers["content-length"]) > MAX_BODY_BYTES) throw tooLarge();
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    incoming.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) chunks.push(chunk);
      else reject(tooLarge());
    });
    incoming.on("error", () => reject(new HttpError(400, "invalid_input", "The body did not arrive whole.")));
    incoming.on("end", () => {
      const value = size === 0 ? {} : jsonIn(Buffer.concat(chunks).toString());
      if (value !== undefined && !isDeeperThan(value, MAX_DEPTH)) resolve(value);
      else
        reject(new HttpError(400, "invalid_input", `The body must be JSON, nested at most ${MAX_DEPTH} levels deep.`));
    });
  });
}
