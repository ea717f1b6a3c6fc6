import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { sql } from "drizzle-orm/sql";
import Database from "libsql";
import { describe, expect, onTestFinished, test } from "vitest";
import { databaseUrl, ENGINES } from "../../testing/database.ts";
import { quiz } from "../../testing/library.ts";
import { project } from "../../testing/project.ts";
import { bytesObject } from "../digest.ts";
import { NEVER_EXPIRES } from "./live.ts";
import { readObject } from "./objects.ts";
import { openStore } from "./open.ts";
import { openPostgres } from "./postgres.ts";
import { openSqlite } from "./sqlite.ts";

const shelf = { subject: "s", sinceMs: 0 };
const trial = (slot, body, createdMs = 1_800_000_000_000) => ({ slot, createdMs, body });
const document = (id, more) => ({ id, state: "held", expiresMs: 100, body: "{}", ...more });
const event = (generation, body = "{}") => ({ generation, hash: "h", body });

describe.each(ENGINES)("on %s", (engine) => {
  async function setUp() {
    const [folder, url] = [join(project().folder, ".gate"), await databaseUrl(engine)];
    const connect = async () => {
      const store = await openStore(folder, url);
      onTestFinished(() => store.close());
      return store;
    };
    const execute = async (statements) => {
      const raw = url ? openPostgres(new URL(url)) : await openSqlite(join(folder, "gate.db"));
      await raw.script(statements).finally(() => raw.close());
    };
    return { store: await connect(), connect, execute };
  }

  test("objects of any size are written together, past those already there, and all read back", async () => {
    const { store } = await setUp();
    const small = Array.from({ length: 2500 }, (_, n) => bytesObject(Buffer.from(`object ${n}`)));
    const large = [1, 2, 3].map((fill) => bytesObject(Buffer.alloc(3_000_000, fill)));
    await store.putObjects(small.slice(0, 1200));
    await store.putObjects([...small, ...large, ...small.slice(-5)]);

    const pages = [];
    for await (const page of store.objectPages()) pages.push(page.map(({ body }) => bytesObject(body).digest));
    expect(pages.flat().sort()).toEqual([...small, ...large].map(({ digest }) => digest).sort());
    expect(Math.max(...pages.map(({ length }) => length))).toBeLessThanOrEqual(1000);
  });

  test("the database refuses to change or delete objects and ledger events", async () => {
    const { store, execute } = await setUp();
    const object = bytesObject(Buffer.from("kept"));
    await store.putObjects([object]);
    await store.appendLedger("a", event(1));
    for (const table of ["gate_objects", "gate_ledger"]) {
      const attempts = [`update ${table} set body = 'x'`, `delete from ${table}`];
      if (engine === "postgres") attempts.push(`truncate ${table}`);
      for (const attempt of attempts) await expect(execute(attempt), attempt).rejects.toThrow("append-only");
    }
    if (engine === "sqlite") {
      await execute(`replace into gate_objects values ('${object.digest}', x'00')`);
      await execute("replace into gate_ledger values ('a', 1, 'x', 'x')");
    }
    await store.putObjects([{ ...object, body: Buffer.from("other") }]);
    expect(await store.getObject(object.digest)).toEqual(object.body);
    expect(await store.readLedger("a", 0)).toEqual([event(1)]);
  });

  test("any bytes, NUL and half a surrogate pair are read back whole", async () => {
    const { store } = await setUp();
    const objects = [Buffer.from([0, 255, 128, 0]), Buffer.alloc(0)].map((bytes) => bytesObject(bytes));
    const body = JSON.stringify("a\0b \ud83d \udc00 😀 \\u0000 '\"");
    await store.putObjects(objects);
    await store.putTrials(shelf, [trial("x", body)]);
    await store.appendLedger("a", event(1, body));
    for (const object of objects) expect(await readObject(store, object.digest)).toEqual(object.body);
    expect(await store.getTrials(shelf, ["x"])).toEqual([trial("x", body)]);
    expect(await store.readLedger("a", 0)).toEqual([event(1, body)]);
  });

  test("an object that is missing, or is not what its digest says, is an error", async () => {
    const { store } = await setUp();
    const { digest } = bytesObject(Buffer.from("one"));
    await expect(readObject(store, digest)).rejects.toThrow("is missing");
    await store.putObjects([{ digest, body: Buffer.from("two") }]);
    await expect(readObject(store, digest)).rejects.toThrow("does not match");
  });

  test("the first trial in a slot stays until it expires", async () => {
    const { store } = await setUp();
    expect(await store.putTrials(shelf, [trial("x", "1", 100)])).toBe(1);
    expect(await store.putTrials(shelf, [trial("x", "2", 200), trial("y", "3", 200)])).toBe(1);
    expect(await store.getTrials({ ...shelf, sinceMs: 100 }, ["x"])).toEqual([trial("x", "1", 100)]);
    expect(await store.listTrials({ ...shelf, subject: "other" })).toEqual([]);

    const later = { ...shelf, sinceMs: 101 };
    expect(await store.listTrials(later)).toEqual(["y"]);
    expect(await store.getTrials(later, ["x"])).toEqual([]);
    expect(await store.putTrials(later, [trial("x", "4", 300), trial("y", "5", 300)])).toBe(1);
    expect(await store.getTrials(later, ["x"])).toEqual([trial("x", "4", 300)]);
  });

  test("of racing writers, one wins each generation and each slot", async () => {
    const { store, connect } = await setUp();
    const stores = [store, await connect(), await connect()];
    const won = await Promise.all(stores.map((each, n) => each.appendLedger("a", event(1, `${n}`))));
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await store.readLedger("a", 0)).toEqual([event(1, `${won.indexOf(true)}`)]);
    expect(await store.appendLedger("b", event(1))).toBe(true);

    const rows = Array.from({ length: 300 }, (_, n) => trial(`s${n}`, "{}"));
    const written = await Promise.all(stores.map((each, n) => each.putTrials(shelf, n ? rows : rows.toReversed())));
    expect(written.reduce((a, b) => a + b)).toBe(300);
  });

  test("a document is found by its id or its state until it expires, and is then swept away", async () => {
    const { store } = await setUp();
    const body = JSON.stringify("a\0b \ud83d");
    await store.putDocuments("c", [
      document("x", { body }),
      document("y", { state: "done", expiresMs: NEVER_EXPIRES }),
    ]);
    await store.putDocuments("other", [document("x")]);
    expect(await store.getDocument("c", "x", 99)).toEqual(document("x", { body, revision: 1 }));
    expect(await store.listDocuments("c", ["held"], 99)).toMatchObject([{ id: "x" }]);
    expect(await store.getDocument("c", "x", 100)).toBeUndefined();
    expect(await store.listDocuments("c", ["held", "done"], 100)).toMatchObject([{ expiresMs: NEVER_EXPIRES }]);
    expect(await store.deleteExpired(100)).toBe(2);
    expect([await store.deleteDocument("c", "y"), await store.deleteDocument("c", "y")]).toEqual([true, false]);
  });

  test("of racing writers, one wins each revision of a document", async () => {
    const { store, connect } = await setUp();
    const stores = [store, await connect(), await connect()];
    for (const revision of [1, 2]) {
      const won = await Promise.all(
        stores.map((each, n) => each.swapDocument("c", document("x", { revision, body: `${n}` }))),
      );
      expect(won.filter(Boolean)).toHaveLength(1);
      expect(await store.getDocument("c", "x", 0)).toMatchObject({ revision, body: `${won.indexOf(true)}` });
    }
    await store.putDocuments("c", [document("x")]);
    for (const [id, revision] of [
      ["x", 3],
      ["x", 5],
      ["y", 2],
    ]) {
      expect(await store.swapDocument("c", document(id, { revision }))).toBe(false);
    }
  });

  test("racing batches of observations are all kept, and numbered without gaps", async () => {
    const { store, connect } = await setUp();
    const stores = [store, await connect(), await connect()];
    const numbers = Array.from({ length: 30 }, (_, n) => n + 1);
    await Promise.all(numbers.map((n) => stores[n % 3].appendObservations("s", `${n}`)));
    const rows = await store.readObservations("s", 0, 100);
    expect(rows.map(({ batch }) => batch)).toEqual(numbers);
    expect(new Set(rows.map(({ body }) => Number(body)))).toEqual(new Set(numbers));
    expect(await store.readObservations("s", 10, 2)).toEqual(rows.slice(10, 12));
    expect(await store.readObservations("other", 0, 100)).toEqual([]);
  });

  test("several processes can be the first to open it", async () => {
    const app = quiz(1, {}, {}, { GATE_DATABASE_URL: await databaseUrl(engine) });
    const results = await Promise.all([1, 2, 3, 4].map(() => app.json("status")));
    expect(results).toMatchObject(Array(4).fill({ exit: 0, generation: 0 }));
  });

  test("a store from a newer gate is refused by name", async () => {
    const { connect, execute } = await setUp();
    await execute("insert into gate_migrations values (999, '0999_future.sql')");
    await expect(connect()).rejects.toMatchObject({
      code: "store_too_new",
      message: expect.stringContaining("0999_future"),
    });
  });
});

test(".gate is private to its owner, and git ignores it", async () => {
  const { folder } = project();
  await (await openStore(join(folder, ".gate"), undefined)).close();
  if (process.platform !== "win32") expect(statSync(join(folder, ".gate")).mode & 0o777).toBe(0o700);
  execFileSync("git", ["init", "-q"], { cwd: folder });
  expect(execFileSync("git", ["status", "--porcelain"], { cwd: folder, encoding: "utf8" })).toBe("");
});

test("a SQLite write that gave up on the lock does not keep later ones from committing", async () => {
  const path = join(project().folder, "locked.db");
  const [engine, other] = [await openSqlite(path, 20), new Database(path)];
  onTestFinished(() => engine.close());
  await engine.script("create table t (n integer)");
  other.exec("begin immediate");
  await expect(engine.write(sql`insert into t values (${1})`)).rejects.toThrow("locked");
  other.exec("rollback");
  await engine.write(sql`insert into t values (${2})`);
  expect(other.prepare("select n from t").all()).toEqual([{ n: 2 }]);
});
