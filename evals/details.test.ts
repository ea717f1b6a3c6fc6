import { expect, test } from "vitest";
import { digestOf } from "../registry/digest.ts";
import { findDetail, readDetailsJson, writeDetails } from "./details.ts";

test.each([0, 1, 200, 201, 2001])("the details of %i cases are read back as one JSON array", async (count) => {
  const candidate = { key: "k", trials: [{ score: 1 }] };
  const cases = Array.from({ length: count }, (_, n) => ({
    id: `é${n}`,
    tags: [],
    labels: [],
    metrics: [],
    candidate,
  }));
  const [body, json] = [writeDetails(cases, (item) => item), JSON.stringify(cases)];

  const read = await readDetailsJson({ getObject: async () => body }, digestOf(body));
  expect(read.toString() === json).toBe(true);
  for (const n of [0, 1, count - 1, count]) expect(await findDetail(read, `é${n}`)).toEqual(cases[n]);
  expect(body.length < json.length).toBe(count > 2000);
});
