import { badInput, codeOf } from "../errors.ts";
import type { Source } from "./source.ts";

export const MB = 1024 * 1024;

export function tooLarge(what: string, limitBytes: number, advice = ""): Error {
  return badInput("too_large", `${what} is over the limit of ${limitBytes / MB} MB. ${advice}`.trim());
}

export async function readBytes(source: Source, path: string, limitBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of source.open(path)) {
    size += chunk.length;
    if (size > limitBytes) throw tooLarge(source.name(path), limitBytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export async function* streamText(source: Source, path: string): AsyncGenerator<string> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  try {
    for await (const chunk of source.open(path)) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    if (codeOf(error) !== "ERR_ENCODING_INVALID_ENCODED_DATA") throw error;
    throw badInput("invalid_encoding", `${source.name(path)} is not UTF-8 text. Save it as UTF-8.`, error);
  }
}

/** Line endings become `\n`, so that a checkout on Windows has the same digests and sends the same prompts. */
export async function readText(source: Source, path: string, limitBytes: number, advice?: string): Promise<string> {
  let [text, size] = ["", 0];
  for await (const chunk of streamText(source, path)) {
    text += chunk;
    size += Buffer.byteLength(chunk);
    if (size > limitBytes) throw tooLarge(source.name(path), limitBytes, advice);
  }
  return withUnixLines(text);
}

export function withUnixLines(text: string): string {
  return text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text;
}
