import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { project } from "../testing/project.ts";
import { canonicalJson, digestOf } from "./digest.ts";
import { appendRetrying, openLedger } from "./ledger.ts";
import { openStore } from "./store/open.ts";

const registered = (file) => ({ type: "registered", bundle: digestOf(file), version: "v1", file });

async function setUp() {
  const store = await openStore(project().folder, undefined);
  onTestFinished(() => store.close());
  return { store, ledgerOf: (agent) => openLedger(store, agent, "tester", () => new Date(0)) };
}

/** Rows for `agent`, chained as gate chains them. */
function chain(agent, events) {
  let previous = null;
  return events.map((event, n) => {
    const body = canonicalJson({
      agent,
      generation: n + 1,
      previous,
      at: new Date(0).toISOString(),
      actor: "x",
      event,
    });
    previous = digestOf(body);
    return { generation: n + 1, hash: previous, body };
  });
}

const flip = (text, at) => {
  const n = at % text.length;
  return text.slice(0, n) + (text[n] === "0" ? "1" : "0") + text.slice(n + 1);
};
const renumber = (rows) => rows.map((row, n) => ({ ...row, generation: n + 1 }));

// `n` is never the last row where that matters: a chain cannot show that its end was cut off or rewritten whole.
const TAMPERINGS = {
  "a changed character": (rows, n, at) => rows.with(n + 1, { ...rows[n + 1], body: flip(rows[n + 1].body, at) }),
  "a changed hash": (rows, n, at) => rows.with(n + 1, { ...rows[n + 1], hash: flip(rows[n + 1].hash, at) }),
  "a change with a hash to match": (rows, n, at) => {
    const body = flip(rows[n].body, at);
    return rows.with(n, { ...rows[n], body, hash: digestOf(body) });
  },
  "a removed event": (rows, n) => rows.toSpliced(n, 1),
  "a removed event with the gap closed": (rows, n) => renumber(rows.toSpliced(n, 1)),
  "a repeated event": (rows, n) => renumber(rows.toSpliced(n, 0, rows[n])),
  "two swapped events": (rows, n) => renumber(rows.toSpliced(n, 2, rows[n + 1], rows[n])),
  "another agent's history": () => chain("other", [registered("a")]),
};

test.each(Object.entries(TAMPERINGS))("%s is caught", async (_name, tamper) => {
  const { store, ledgerOf } = await setUp();
  let agents = 0;
  const files = fc.array(fc.string(), { minLength: 2, maxLength: 5 });
  const property = fc.asyncProperty(files, fc.nat(), fc.nat(), async (names, n, at) => {
    const agent = `a${agents++}`;
    const rows = tamper(chain(agent, names.map(registered)), n % (names.length - 1), at);
    for (const row of rows) await store.appendLedger(agent, row);
    await expect(ledgerOf(agent).read()).rejects.toMatchObject({ code: "ledger_corrupt" });
  });
  await fc.assert(property, { numRuns: 40 });
});

test("whatever is appended is read back in order", async () => {
  const { ledgerOf } = await setUp();
  let agents = 0;
  const text = fc.string({ unit: fc.constantFrom("a", "\0", "\ud83d", "😀", '"', "\n") });
  const property = fc.asyncProperty(fc.array(text, { maxLength: 4 }), async (names) => {
    const [agent, events] = [`a${agents++}`, names.map(registered)];
    for (const event of events) await appendRetrying(ledgerOf(agent), () => ({ event }));
    expect((await ledgerOf(agent).read()).map(({ event }) => event)).toEqual(events);
  });
  await fc.assert(property, { numRuns: 30 });
});

test("a write on a stale reading is refused, and racing writers that retry all land", async () => {
  const { ledgerOf } = await setUp();
  await Promise.all([..."abcde"].map((file) => appendRetrying(ledgerOf("a"), () => ({ event: registered(file) }))));
  const entries = await ledgerOf("a").read();
  expect(await ledgerOf("a").append(entries.slice(0, -1), registered("late"))).toBe(false);
  expect(entries.map(({ event }) => event.file).sort()).toEqual([..."abcde"]);
});

test("an intact event of an unknown kind asks for a newer gate, not for a backup", async () => {
  const { store, ledgerOf } = await setUp();
  for (const row of chain("a", [registered("a"), { type: "teleported" }])) await store.appendLedger("a", row);
  await expect(ledgerOf("a").read()).rejects.toMatchObject({ code: "store_too_new" });
});
