// The object that lists every case's scores: a JSON array, gzipped when the suite is very large.
import { gunzipSync, gzipSync } from "node:zlib";
import * as z from "zod";
import { readObject } from "../registry/store/objects.ts";
import type { Store } from "../registry/store/store.ts";
import { CaseDetail } from "./record.ts";

const CASES_A_WRITE = 200;
/** A database driver copies an object several times, which beyond this would be most of a run's memory. */
const MOST_PLAIN_CASES = 20_000;
const GZIP_FIRST_BYTE = 0x1f;

/** Written a few cases at a time, so that no copy of them all is made. Gzipped parts, joined, are one gzip file. */
export function writeDetails<T>(cases: readonly T[], describe: (item: T) => CaseDetail): Buffer {
  const encode = (text: string): Buffer =>
    // The copy lets go of zlib's much larger buffer.
    Buffer.from(cases.length > MOST_PLAIN_CASES ? gzipSync(text) : Buffer.from(text));
  const parts = [encode("[")];
  for (let start = 0; start < cases.length; start += CASES_A_WRITE) {
    const items = JSON.stringify(cases.slice(start, start + CASES_A_WRITE).map(describe)).slice(1, -1);
    parts.push(encode(start === 0 ? items : `,${items}`));
  }
  return Buffer.concat([...parts, encode("]")]);
}

export function detailsJson(body: Buffer): Buffer {
  return body[0] === GZIP_FIRST_BYTE ? gunzipSync(body) : body;
}

export async function readDetails(store: Store, digest: string): Promise<CaseDetail[]> {
  return z.array(CaseDetail).parse(JSON.parse(detailsJson(await readObject(store, digest)).toString()));
}
