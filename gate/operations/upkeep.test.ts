import { randomBytes } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, onTestFinished, test } from "vitest";
import { digestOf } from "../../registry/digest.ts";
import { NEVER_EXPIRES } from "../../registry/store/live.ts";
import { openStore } from "../../registry/store/open.ts";
import { databaseUrl, ENGINES } from "../../testing/database.ts";
import { eventually } from "../../testing/gateway.ts";
import { asking, open, questions, quiz, recorded } from "../../testing/library.ts";
import { chatServer } from "../../testing/server.ts";

const AWKWARD = 'a\0b \ud800 😀 \\u0000 "';
const yes = (size) => Array(size).fill("yes");
const on = async (engine) => ({ GATE_DATABASE_URL: await databaseUrl(engine) });
const daysOn = (days) => ({ now: () => new Date(Date.now() + days * 86_400_000) });

async function storeOf({ folder, env }) {
  const store = await openStore(join(folder, ".gate"), env.GATE_DATABASE_URL);
  onTestFinished(() => store.close());
  return store;
}

test.each(ENGINES)("a store goes to %s and back whole", async (engine) => {
  const files = { ...recorded("old", yes(600)), ...recorded("new", [AWKWARD, ...yes(599)]) };
  const [home, back] = [quiz(600, files), quiz(600, files)];
  const [gate, store] = [await open(home), await storeOf(home)];
  await gate.adopt("old.yaml");
  const { id } = await gate.evaluate("new.yaml");
  const blobs = [Buffer.alloc(0), Buffer.from([0, 255, 0]), randomBytes(2_000_000)];
  await store.putObjects(blobs.map((body) => ({ digest: digestOf(body), body })));
  const document = { id: "Zé 😀", revision: 1, state: "held", expiresMs: NEVER_EXPIRES, body: JSON.stringify(AWKWARD) };
  for (const revision of [1, 2]) await store.swapDocument("notes", { ...document, revision });
  for (let n = 0; n < 205; n++) await store.appendObservations("quiz/9", JSON.stringify([n, AWKWARD]));

  const middle = (await databaseUrl(engine)) ?? join(home.folder, "middle.db");
  const there = await home.json("store", "copy", "--to", middle);
  expect(there).toMatchObject({ exit: 0, rows: { trials: 1200, documents: 1, observations: 205, ledger: 4 } });
  expect(await back.json("store", "copy", "--from", middle)).toMatchObject({ exit: 0, rows: there.rows });

  const [again, copied] = [await open(back), await storeOf(back)];
  expect(await again.verify()).toEqual({ ...(await gate.verify()), verified: true });
  expect(await again.show("v2", { case: "q0" })).toEqual(await gate.show("v2", { case: "q0" }));
  for (const body of blobs) expect((await copied.getObject(digestOf(body))).equals(body)).toBe(true);
  expect(await copied.getDocument("notes", document.id, 0)).toEqual({ ...document, revision: 2 });
  expect(await copied.readObservations("quiz/9", 0, 999)).toEqual(await store.readObservations("quiz/9", 0, 999));
  expect(await again.evaluate("new.yaml")).toMatchObject({ id, calls: 0 });
});

test.each(ENGINES)("a copy into a %s store that has a history is refused, and changes nothing", async (engine) => {
  const [source, target] = [quiz(1, recorded("a", ["yes"])), quiz(1, recorded("b", ["yes"]), {}, await on(engine))];
  await (await open(source)).adopt("a.yaml");
  const gate = await open(target);
  await gate.register("b.yaml");
  const before = await gate.verify();
  const from = join(source.folder, ".gate", "gate.db");
  await expect(gate.copyStore({ from })).rejects.toMatchObject({ code: "store_not_empty" });
  expect(await gate.verify()).toEqual(before);
});

test("no backup is overwritten, and one that is missing or was cut short is not restored", async () => {
  const app = quiz(1, { "cut.db": "" });
  const gate = await open(app);
  await expect(gate.backup("cut.db")).rejects.toMatchObject({ code: "already_exists" });
  await expect(gate.copyStore({ from: "cut.db" })).rejects.toMatchObject({ code: "store_empty" });
  await expect(gate.copyStore({ from: "none.db" })).rejects.toMatchObject({ code: "file_not_found" });
  await expect(gate.copyStore({})).rejects.toMatchObject({ code: "usage" });
  await expect(gate.backup("2027-01-02T11:15:00.db")).rejects.toMatchObject({ code: "store_empty" });
  await expect(gate.backup("cut.db/x.db")).rejects.toMatchObject({ code: "unwritable_file" });
  expect(existsSync(join(app.folder, "none.db"))).toBe(false);
});

test("a file that is no store is refused as a source, and gets no tables", async () => {
  const app = quiz(1, { "notes.db": "These are notes, and no database at all." });
  const other = new Database(join(app.folder, "other.db"));
  onTestFinished(() => void other.close());
  other.exec("create table orders (id)");
  expect(await app.json("store", "copy", "--from", "notes.db")).toMatchObject({
    exit: 2,
    error: { message: expect.stringContaining("notes.db is not a SQLite database") },
  });
  expect(await app.json("store", "copy", "--from", "other.db")).toMatchObject({ exit: 2 });
  expect(other.prepare("select name from sqlite_master").all()).toEqual([{ name: "orders" }]);
});

test.each([
  ["gate_ledger", "body || ' '", "The ledger of quiz was altered."],
  ["gate_objects", "x'00'", "does not match its digest."],
])("a store with damage in %s is neither backed up nor restored", async (table, body, problem) => {
  const [app, fresh] = [quiz(1, recorded("a", ["yes"])), quiz(1, {})];
  await app.json("adopt", "a.yaml");
  const sound = await app.json("store", "backup", "sound.db");
  const database = new Database(sound.from);
  database.exec(`drop trigger ${table}_no_update; update ${table} set body = ${body} where rowid = 1`);
  database.close();

  const refusal = { exit: 4, error: { code: "store_corrupt", message: expect.stringContaining(problem) } };
  expect(await app.json("store", "backup", "later.db")).toMatchObject(refusal);
  expect(existsSync(join(app.folder, "later.db"))).toBe(false);
  expect(await fresh.json("store", "copy", "--from", sound.from)).toMatchObject(refusal);
  expect(await fresh.json("store", "copy", "--from", sound.to)).toMatchObject({ exit: 0 });
  expect(await fresh.json("verify")).toMatchObject({ exit: 0 });
});

test.each(["gate@db/gate", "postgresql:/db/gate", "mysql://gate:secret@db/gate", "db:5432/gate"])(
  "%s is not taken for a file",
  async (to) => {
    const message = "A database's address must look like postgres://user:password@host:5432/database.";
    await expect((await open(quiz(1, {}))).copyStore({ to })).rejects.toMatchObject({ message });
  },
);

test.each(ENGINES)("a backup of %s, made while it is written to, is one private file that verifies", async (engine) => {
  const app = quiz(5, {}, {}, await on(engine));
  const gate = await open(app);
  let [isWriting, written] = [true, 0];
  const writing = (async () => {
    for (; isWriting; written++) {
      app.write(recorded(`b${written}`, yes(5)));
      await gate.evaluate(`b${written}.yaml`);
    }
  })();
  await eventually(() => written).toBeGreaterThan(1);
  const before = written;
  const backup = await app.json("store", "backup", "backups/now.db");
  isWriting = false;
  await writing;
  expect(backup.rows.ledger).toBeGreaterThanOrEqual(2 * before);

  const restored = quiz(5, {});
  mkdirSync(join(restored.folder, ".gate"));
  copyFileSync(backup.to, join(restored.folder, ".gate", "gate.db"));
  if (process.platform !== "win32") expect(statSync(backup.to).mode & 0o777).toBe(0o600);
  const copy = await open(restored);
  expect((await copy.verify()).problems).toEqual([]);
  expect((await copy.log()).events).toEqual((await gate.log()).events.slice(0, backup.rows.ledger));
});

test.each(ENGINES)("prune on %s takes spent trials, and leaves evidence", async (engine) => {
  const good = ["first", "spare", "second", "third"].map((name) => recorded(name, yes(4)));
  const app = quiz(4, Object.assign(recorded("bad", Array(4).fill("no")), ...good), {}, await on(engine));
  const gate = await open(app);
  await gate.adopt("first.yaml");
  for (const name of ["spare", "second"]) await gate.evaluate(`${name}.yaml`);
  await gate.promote("second.yaml");
  for (const name of ["bad", "third"]) await gate.evaluate(`${name}.yaml`);
  expect(await gate.prune()).toMatchObject({ trials: 0 });
  await expect(gate.prune({ days: 1 })).rejects.toThrow("at least 7");

  const later = await open(app, daysOn(40));
  expect(await later.prune()).toMatchObject({ trials: 4 });
  expect((await later.verify()).problems).toEqual([]);
  for (const ref of ["v2", "v3", "v5"]) expect((await later.evidence(ref)).files, ref).toContain("readiness.md");
  expect((await later.show("v3", { case: "q0" })).trials.map(({ trace }) => trace.output)).toEqual(["yes", "yes"]);
  expect(await later.evaluate("bad.yaml")).toMatchObject({ verdict: "block", calls: 0 });
  expect((await later.promote("third.yaml")).outcome).toBe("activated");
});

test.each(ENGINES)("prune on %s gives a blocked bundle no second hearing from a judge", async (engine) => {
  let verdict = "fail";
  const judge = await chatServer(() => JSON.stringify({ evidence: "rude", reason: "Because.", verdict }));
  const checks = [{ type: "judge", model: judge.model(), rubric: "Polite." }];
  const app = quiz(1, recorded("a", ["rude"]), { checks }, await on(engine));
  expect((await (await open(app)).evaluate("a.yaml")).verdict).toBe("block");
  verdict = "pass";
  const later = await open(app, daysOn(40));
  await later.prune();
  expect(await later.evaluate("a.yaml")).toMatchObject({ verdict: "block", judgeCalls: 0 });
});

test.each(ENGINES)("prune on %s takes an ended rollout's observations, and not a running one's", async (engine) => {
  const server = await chatServer(() => "yes");
  const files = Object.fromEntries(["a", "b", "c"].map((name) => [`${name}.yaml`, asking(server.model(name))]));
  const traffic = questions(10, (n) => ({ key: `user-${n}` }));
  const config = { stages: [{ canary: { steps: [50], deadlineDays: 99 } }], policy: { repeats: 1, margin: 0.3 } };
  const app = quiz(30, { ...files, "traffic.jsonl": traffic }, config, await on(engine));
  const gate = await open(app);
  await gate.adopt("a.yaml");
  const streams = [];
  for (const file of ["b.yaml", "c.yaml"]) {
    await gate.evaluate(file);
    streams.push(`quiz/${(await gate.promote(file)).generation}`);
    await gate.replay("traffic.jsonl");
    if (file === "b.yaml") await gate.rollback();
  }
  const store = await storeOf(app);
  const held = () => Promise.all(streams.map(async (name) => (await store.readObservations(name, 0, 99)).length));
  const [ended, running] = await held();
  expect(Math.min(ended, running)).toBeGreaterThan(0);
  expect(await (await open(app, daysOn(40))).prune()).toMatchObject({ trials: 0, observations: ended });
  expect(await held()).toEqual([0, running]);
  expect((await gate.evidence("v2")).files).toContain("readiness.md");
});
