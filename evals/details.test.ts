import { expect, test } from "vitest";
import { detailsJson, writeDetails } from "./details.ts";

test.each([0, 1, 200, 201, 20_001])("the details of %i cases are read back as one JSON array", (count) => {
  const candidate = { key: "k", trials: [{ score: 1 }] };
  const cases = Array.from({ length: count }, (_, n) => ({
    id: `é${n}`,
    tags: [],
    labels: [],
    metrics: [],
    candidate,
  }));
  const [body, json] = [writeDetails(cases, (item) => item), JSON.stringify(cases)];

  expect(detailsJson(body).toString() === json).toBe(true);
  expect(body.length < json.length).toBe(count > 20_000);
});
