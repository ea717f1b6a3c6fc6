import { createParser } from "eventsource-parser";
import { jsonIn } from "../registry/json.ts";

/** Reads server-sent events from a body's chunks, and hands on the JSON of each: undefined, if it is not JSON. */
export function eventReader(onEvent: (data: unknown) => void): (chunk: Buffer) => void {
  const decoder = new TextDecoder();
  const parser = createParser({ onEvent: ({ data }) => /^\s*(\[DONE\])?\s*$/.test(data) || onEvent(jsonIn(data)) });
  return (chunk) => parser.feed(decoder.decode(chunk, { stream: true }));
}
