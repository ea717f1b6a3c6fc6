// The object that lists every case's scores: a JSON array, gzipped when the suite is large.

import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { gunzip, gzipSync } from "node:zlib";
import * as z from "zod";
import type { Objects } from "../registry/store/objects.ts";
import { readObject } from "../registry/store/objects.ts";
import { CaseDetail } from "./record.ts";

const CASES_A_WRITE = 200;
/** A database driver copies an object several times, which beyond this would set the peak of a run's memory. */
const MOST_PLAIN_CASES = 2000;
const GZIP_FIRST_BYTE = 0x1f;
const BATCH_BYTES = 256 * 1024;
/** A quote inside a JSON string is escaped, so no case's text can hold this. */
const CASE_START = '{"id":';
const Details = z.array(CaseDetail);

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

export async function readDetailsJson(store: Objects, digest: string): Promise<Buffer> {
  const body = await readObject(store, digest);
  return body[0] === GZIP_FIRST_BYTE ? promisify(gunzip)(body) : body;
}

export async function readDetails(store: Objects, digest: string): Promise<CaseDetail[]> {
  return Details.parse(JSON.parse((await readDetailsJson(store, digest)).toString()));
}

/**
 * The cases a batch at a time, so that the first need not wait for the last, nor live traffic for either. gate wrote
 * these bytes and their digest has been checked, so they are not validated again.
 */
export async function* detailBatches(json: Buffer, from = 1): AsyncGenerator<CaseDetail[]> {
  for (let start = from; start < json.length - 1; ) {
    const end = json.indexOf(`},${CASE_START}`, start + BATCH_BYTES) + 1 || json.length - 1;
    yield JSON.parse(`[${json.toString("utf8", start, end)}]`);
    start = end + 1;
    await setImmediate();
  }
}

/** One case, without reading the others. */
export async function findDetail(json: Buffer, id: string): Promise<CaseDetail | undefined> {
  const start = json.indexOf(`${CASE_START}${JSON.stringify(id)},`);
  return start < 0 ? undefined : (await detailBatches(json, start).next()).value?.[0];
}
