import { type AsyncFlateStreamHandler, Unzip, type UnzipDecoder, UnzipInflate } from "fflate";
import { Decompress } from "fzstd";
import { badInput, GateError, messageOf } from "../../registry/errors.ts";
import { isFields } from "../../registry/fields.ts";
import { pythonJsonIn } from "../../registry/files/json-text.ts";
import type { Source } from "../../registry/files/source.ts";
import { MB, tooLarge } from "../../registry/files/text.ts";
import { parse } from "../../registry/parse.ts";
import { InspectSample } from "./inspect.ts";

const MAX_MEMBER_BYTES = 256 * MB;
const HEADERS = ["header.json", "_journal/start.json"];

class UnzipZstd implements UnzipDecoder {
  /** Zstandard's number in the ZIP specification. */
  static readonly compression = 93;
  ondata: AsyncFlateStreamHandler = () => {};
  readonly #stream = new Decompress((data, final) => this.ondata(null, new Uint8Array(data), final ?? false));

  push(chunk: Uint8Array, final: boolean): void {
    this.#stream.push(chunk, final);
  }
}

/** An `.eval` log, which is a ZIP of JSON files, in the shape of a `.json` log. Transcripts are not kept. */
export async function readInspectArchive(source: Source, path: string): Promise<unknown> {
  const name = source.name(path);
  // Inspect appends a member that it rewrites, so the last of a name counts.
  const [headers, samples] = [new Map<string, unknown>(), new Map<string, InspectSample>()];
  const archive = new Unzip((member) => {
    const isSample = /^samples\/.*\.json$/.test(member.name);
    const chunks: Uint8Array[] = [];
    let size = 0;
    member.ondata = (error, data, final) => {
      if (error) throw error;
      if (!isSample && !HEADERS.includes(member.name)) return;
      size += data.length;
      if (size > MAX_MEMBER_BYTES) throw tooLarge(`${name}: ${member.name}`, MAX_MEMBER_BYTES);
      chunks.push(data);
      if (!final) return;
      const value = pythonJsonIn(Buffer.concat(chunks.splice(0)).toString());
      if (isSample) samples.set(member.name, parse(InspectSample, value, `${name}: ${member.name}`));
      else headers.set(member.name, value);
    };
    member.start();
  });
  archive.register(UnzipInflate);
  archive.register(UnzipZstd);
  try {
    for await (const chunk of source.open(path)) archive.push(chunk);
    archive.push(new Uint8Array(), true);
  } catch (error) {
    if (error instanceof GateError) throw error;
    throw badInput("invalid_row", `${name} is damaged, or is not an Inspect log: ${messageOf(error)}`, error);
  }
  const header = HEADERS.map((member) => headers.get(member)).find(isFields);
  if (!header) throw badInput("invalid_row", `${name} is not an Inspect log: it has no header.`);
  return { ...header, samples: [...samples.values()] };
}
