import { expect, test } from "vitest";
import { CaseIndex } from "./case-index.ts";
import { detailBatches } from "./details.ts";
import { evidenceOf } from "./record.ts";
import { judge } from "./verdict/judge.ts";

const bytes = (details) => Buffer.from(JSON.stringify(details));
const arm = (scores) => ({
  key: "k",
  trials: scores.map((score) => ({ score, labels: score === 0 ? ["wrong"] : undefined })),
});

function detail(id, baseline, candidate, more = {}) {
  return { id, tags: [], labels: ["wrong"], metrics: [], baseline: arm(baseline), candidate: arm(candidate), ...more };
}

function indexed(details, more = {}) {
  const stored = { mode: "sampled", baseline: { digest: "a" }, candidate: { digest: "b" }, ...more };
  const verdict = judge(evidenceOf(stored, details), {});
  return { verdict, index: new CaseIndex({ ...verdict, ...stored }, bytes(details)) };
}

/** Enough for several batches. The second half is worse, so the batches' means differ. */
const MANY = Array.from({ length: 6000 }, (_, n) =>
  detail(`é${n}`, [1, Number(n % 11 > 0)], [Number(n % (n < 3000 ? 13 : 5) > 0), 1], { class: "only" }),
);

test("batches give back every case, whatever their text holds", async () => {
  const tricky = MANY.map((item) => ({ ...item, id: `${item.id}},{"id":"x"` }));
  for (const details of [[], tricky.slice(0, 1), tricky]) {
    const batches = [];
    for await (const batch of detailBatches(bytes(details))) batches.push(batch);
    expect(JSON.stringify(batches.flat())).toBe(JSON.stringify(details));
    expect(batches.length > 2).toBe(details === tricky);
  }
});

test("a case is in each filter that holds of it, and no score is neither a loss nor a pass", async () => {
  const { index } = indexed([
    detail("same", [1, 1], [1, 1]),
    detail("lost", [1, 1], [0, 0]),
    detail("gained", [0, 1], [1, 1]),
    detail("unscored", [1, 1], [null, null]),
  ]);
  expect((await index.find(() => true, 10)).map(({ candidate, kinds }) => [candidate, ...kinds])).toEqual([
    [1, "all"],
    [0, "lost", "failed", "all"],
    [1, "gained", "flaky", "all"],
    [null, "missing", "all"],
  ]);
});

test("a class of every case has the verdict's own counts and interval, and a label has its mirror", async () => {
  const { verdict, index } = indexed(MANY);
  const [rows, { counts, intervals }] = await Promise.all([index.find(() => true, 7000), index.breakdown()]);
  const near = (value) => expect.closeTo(value, 10);

  expect(rows.map(({ id }) => id)).toEqual(MANY.map(({ id }) => id));
  expect(counts).toMatchObject({ lost: verdict.lost, gained: verdict.gained, all: 6000 });
  expect(intervals).toEqual([
    { kind: "class", name: "only", low: near(verdict.delta.low), high: near(verdict.delta.high) },
    { kind: "label", name: "wrong", low: near(-verdict.delta.high), high: near(-verdict.delta.low) },
  ]);
});

test("one case rules nothing out, and a run that stopped early has no intervals", async () => {
  const one = [detail("a", [1], [1], { class: "rare" })];
  expect((await indexed(one).index.breakdown()).intervals[0]).toMatchObject({ low: -1, high: 1 });
  expect((await indexed(one, { partial: { cause: "early", of: 9 } }).index.breakdown()).intervals).toEqual([]);
});

test("a read that failed keeps failing, rather than giving a short list", async () => {
  const index = new CaseIndex({}, Buffer.from("[{]"));
  await expect(index.breakdown()).rejects.toThrow();
  await expect(index.breakdown()).rejects.toThrow();
});
