import { createHash, createPrivateKey, generateKeyPairSync, verify } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, test } from "vitest";
import { asking, open, questions, quiz, recorded, settings } from "../../testing/library.ts";
import { chatServer, completion } from "../../testing/server.ts";
import { verifyPack } from "../index.ts";
import { openWorkspace } from "../workspace.ts";
import { preAuthentication, seal } from "./envelope.ts";

const yes = (size) => Array(size).fill("yes");
const fileIn = (pack, name) => readFileSync(join(pack.folder, name), "utf8");
const check = (app, pack) => verifyPack(pack.folder, { cwd: app.folder, key: ".gate/evidence.pub" });
const blockers = (pack) => pack.blockers.map(({ code }) => code);
const ALL_TEXT = ["inputs", "outputs", "arguments", "errors", "prompts", "reasons"];

async function evaluated(replies, config = {}) {
  const app = quiz(replies.length, { ...recorded("old", yes(replies.length)), ...recorded("new", replies) }, config);
  const gate = await open(app);
  await gate.adopt("old.yaml");
  await gate.evaluate("new.yaml");
  let packs = 0;
  return { app, gate, pack: (ref = "v2") => gate.evidence(ref, { out: `pack${packs++}` }) };
}

test("the envelope is DSSE around an in-toto statement, and verifies with Node's crypto alone", async () => {
  expect(preAuthentication("http://example.com/HelloWorld", Buffer.from("hello world")).toString()).toBe(
    "DSSEv1 29 http://example.com/HelloWorld 11 hello world",
  );
  const { app } = await evaluated(yes(2));
  const keys = generateKeyPairSync("ed25519", {
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
    publicKeyEncoding: { type: "spki", format: "pem" },
  });
  app.write({ "team.pub": keys.publicKey });
  app.env.GATE_SIGNING_KEY = keys.privateKey;
  const pack = await app.json("evidence", "v2");
  const { payload, payloadType, signatures } = JSON.parse(fileIn(pack, "statement.dsse.json"));
  const body = Buffer.from(payload, "base64");
  const signed = Buffer.from(`DSSEv1 28 ${payloadType} ${body.length} ${body}`);
  expect(verify(null, signed, keys.publicKey, Buffer.from(signatures[0].sig, "base64"))).toBe(true);
  expect(JSON.parse(body)).toMatchObject({
    _type: "https://in-toto.io/Statement/v1",
    predicate: { recommendation: "launch" },
  });

  expect(await app.json("verify", "evidence/v2", "--key", "team.pub")).toMatchObject({ exit: 0, verdicts: 1 });
  app.write({ "other.pub": generateKeyPairSync("ed25519").publicKey.export({ type: "spki", format: "pem" }) });
  expect(await app.json("verify", "evidence/v2", "--key", "other.pub")).toMatchObject({ exit: 1, statement: null });
  expect(await app.json("verify", "evidence/v2")).toMatchObject({ exit: 2 });
  app.env.GATE_SIGNING_KEY = "";
  expect(await app.json("evidence", "v2", "--out", "again")).toMatchObject({ exit: 2, error: { code: "invalid_key" } });
});

test("a changed byte in any file fails, as does a file that is added or removed", async () => {
  const { app, pack: make } = await evaluated(yes(1));
  const pack = await make();
  const fails = async (what) => expect((await check(app, pack)).verified, what).toBe(false);
  for (const name of pack.files) {
    const path = join(pack.folder, name);
    const bytes = readFileSync(path);
    // The other files are covered by a hash. The envelope covers itself, so each of its bytes is tried.
    const step = name === "statement.dsse.json" || process.env.GATE_TEST_EVERY_BYTE ? 1 : 97;
    for (let at = 0; at < bytes.length; at += step) {
      writeFileSync(path, bytes.with(at, bytes[at] ^ 1));
      await fails(`${name} at ${at}`);
    }
    writeFileSync(path, `${bytes} `);
    await fails(`${name} with a space`);
    rmSync(path);
    await fails(`without ${name}`);
    writeFileSync(path, bytes);
  }
  expect(await check(app, pack)).toMatchObject({ verified: true });
  writeFileSync(join(pack.folder, "verdicts", ".extra"), "");
  await fails("with a file added");
});

test("a signed verdict that its scores do not give fails, and so does a launch on a block", async () => {
  const { app, pack: make } = await evaluated(["yes", "no"]);
  const pack = await make();
  const key = createPrivateKey(readFileSync(join(app.folder, ".gate/evidence.key")));
  const statement = JSON.parse(Buffer.from(JSON.parse(fileIn(pack, "statement.dsse.json")).payload, "base64"));
  const problemsWith = async (edited) => {
    writeFileSync(join(pack.folder, "statement.dsse.json"), seal(edited, key));
    return (await check(app, pack)).problems.join();
  };
  statement.predicate.recommendation = "launch";
  expect(await problemsWith(statement)).toMatch(/recommends a launch/);
  const entry = statement.subject.find(({ name }) => name.startsWith("verdicts/"));
  const forged = fileIn(pack, entry.name).replace('"verdict":"block"', '"verdict":"pass"');
  writeFileSync(join(pack.folder, entry.name), forged);
  entry.digest.sha256 = createHash("sha256").update(forged).digest("hex");
  expect(await problemsWith(statement)).toMatch(/does not follow from its scores, which give block/);
});

test.each([[[]], [ALL_TEXT]])("nothing planted leaves, with this text let in: %j", async (text) => {
  const planted = [
    "sk-live-Zq81mmVx02kdPw",
    "plain-words-as-a-key",
    "ada.lovelace@example.com",
    "ada.lovelace%40example.com",
    "4111 1111 1111 1111",
    "GB29NWBK60161331926819",
    "83920174",
    "/home/ada/notes.txt",
    "C:\\Users\\ada",
    "CUST-ada",
  ];
  const server = await chatServer((said, { body }) => {
    const { content } = body.messages.find(({ role }) => role === "user");
    if (content.startsWith("error"))
      return { status: 500, headers: { "retry-after": "0" }, body: { error: { message: content } } };
    if (body.messages.at(-1).role === "tool") return `${content} ${said}`;
    const args = JSON.stringify({ to: content, n: 83920174, [content]: 1 });
    return completion(null, {
      message: {
        tool_calls: [
          { id: "a", function: { name: "send", arguments: args } },
          { id: "b", function: { name: content, arguments: "{}" } },
        ],
      },
    });
  });
  const cases = [...planted, "harmless", `error ${planted.join(" ")}`].map((question, n) => ({
    id: planted[n] ?? `q${n}`,
    class: planted[n % 3],
    question,
    expected: "yes",
  }));
  const tools = [{ name: "send", module: "send.mjs", effect: "read", parameters: { type: "object" } }];
  const app = quiz(0, {
    "gate.yaml": settings({
      cases: "cases*.jsonl",
      policy: { repeats: 1, critical: [planted[2]], never: ["invented-tool"] },
      evidence: { patterns: ["CUST-\\w+"] },
    }),
    "cases.jsonl": cases,
    "send.mjs": "export default ({ to }) => { throw new Error(`no route to ${to}`); };",
    "new.yaml": asking({ ...server.model(), apiKeyEnv: "LLM" }, { tools, system: `Write to ${planted[2]}` }),
  });
  app.env.LLM = planted[1];
  const gate = await open(app, { actor: planted[2] });
  const { candidate } = await gate.evaluate("new.yaml");
  expect(candidate).toMatchObject({ trials: 12, missing: 1 });
  await gate.pin({ ref: "v1", to: "cases-pinned.jsonl" });
  const pack = await gate.evidence("v1", { text });

  const statement = Buffer.from(JSON.parse(fileIn(pack, "statement.dsse.json")).payload, "base64");
  const whole = pack.files.map((name) => fileIn(pack, name)).join("\n") + statement;
  for (const secret of [...planted, "lovelace", "Users", app.folder, server.url]) expect(whole).not.toContain(secret);
  expect(whole.includes("harmless")).toBe(text.length > 0);
  expect(JSON.parse(fileIn(pack, "regressions.json"))).toHaveLength(11);
  expect(JSON.parse(fileIn(pack, "redaction.json")).fields["verdicts.scores.id"]).toMatchObject({
    "withheld: email": 2,
  });
  expect(await check(app, pack)).toMatchObject({ verified: true, statement: { recommendation: "no-launch" } });
});

test("a run that stopped early is computed again, though its ids cannot leave", async () => {
  const cases = questions(400, (n) => ({ id: `user${n}@example.com` }));
  const sampled = (name, reply) => ({
    [`${name}.yaml`]: asking({ provider: "fixture", module: `${name}.mjs`, deterministic: false }),
    [`${name}.mjs`]: `export default ({ question }) => ${reply};`,
  });
  const app = quiz(0, {
    "cases.jsonl": cases,
    ...sampled("old", '"yes"'),
    ...sampled("new", 'question.endsWith("7") ? "no" : "yes"'),
  });
  const gate = await open(app);
  expect(await gate.evaluate("new.yaml", { baseline: "old.yaml" })).toMatchObject({ partial: { cause: "early" } });
  const pack = await gate.evidence("v2");
  expect(blockers(pack)).toContain("regression");
  expect(await check(app, pack)).toMatchObject({ verified: true });
});

test("launch needs a pass on today's suite, and is withdrawn by a rollback or an override", async () => {
  const { app, gate, pack } = await evaluated(yes(2));
  expect(await pack()).toMatchObject({ recommendation: "launch" });
  expect(blockers(await pack("v1"))).toEqual(["no_evidence"]);
  app.write({ "cases.jsonl": questions(1) });
  expect(blockers(await pack())).toEqual(["no_evidence"]);
  app.write({ "cases.jsonl": questions(2) });
  await gate.promote("v2");
  expect(await pack()).toMatchObject({ recommendation: "launch" });
  await gate.rollback();
  expect(blockers(await pack())).toEqual(["rolled_back"]);
  await gate.evaluate("v2");
  await gate.promote("v2", { override: true, reason: "an emergency" });
  expect(blockers(await pack())).toEqual(["override"]);
});

test("a risk that nothing detects, or that is seen with no limit, blocks until it is accepted", async () => {
  const checks = [
    { type: "contains", value: "yes" },
    { type: "not-contains", value: "!", label: "shouting" },
  ];
  const risks = [
    { risk: "Rude", labels: ["shouting"] },
    { risk: "Biased" },
    { risk: "Dull", accepted: "It is internal" },
    { risk: "Dies", labels: ["crash"] },
  ];
  const { app, pack } = await evaluated(["yes!", "yes"], { checks, policy: { margin: 0.6 }, evidence: { risks } });
  const made = await pack();
  expect(made.risks.map(({ state }) => state)).toEqual([
    "seen, with no limit",
    "nothing detects it",
    "nothing detects it",
    "not seen",
  ]);
  expect(blockers(made)).toEqual(["risk", "risk"]);
  app.write({ "gate.yaml": settings({ checks, evidence: { risks: [{ risk: "Rude", labels: ["shoutng"] }] } }) });
  expect((await app.json("evidence", "v2")).error.message).toContain('Did you mean "shouting"');
});

test("a pack holds the live stages and their sign-offs", async () => {
  const stages = [{ shadow: { advanceOn: "time", signOff: true } }, { canary: { steps: [10] } }];
  const { app, gate, pack } = await evaluated(yes(2), { stages });
  await gate.promote("v2");
  app.write({ "traffic.jsonl": questions(2, (n) => ({ key: `user${n}` })) });
  await gate.replay("traffic.jsonl");
  await gate.promote("v2");
  await (await open(app, { actor: "lead" })).approve("v2");
  if ((await gate.status()).rollout.stage === "shadow") await gate.promote("v2");
  const made = await pack();
  expect(JSON.parse(fileIn(made, "stages.json"))).toMatchObject([
    { stage: "shadow", outcome: "advanced", unproven: true, evidence: { requests: { candidate: 2 } } },
    { stage: "canary", outcome: "open" },
  ]);
  expect(JSON.parse(fileIn(made, "approvals.json"))).toMatchObject([{ kind: "sign-off", by: "lead" }]);
  expect(made).toMatchObject({ blockers: [{ code: "unproven" }], stagesAhead: ["canary at 10%"] });
});

test.each([
  ["update gate_objects set body = x'00' where rowid = 1", /does not match its digest/],
  ["delete from gate_objects where rowid = 1", /is missing/],
  ["update gate_ledger set body = replace(body, 'tester', 'other') where generation = 2", /altered at event 2/],
  ["delete from gate_ledger where generation = 1", /altered at event 1/],
])("verify finds this done to a store: %s", async (statement, problem) => {
  const { app } = await evaluated(["yes", "no"]);
  expect(await app.json("verify")).toMatchObject({ exit: 0, verdicts: 1, ledgers: [{ agent: "quiz", generation: 4 }] });
  const database = new Database(join(app.folder, ".gate/gate.db"));
  for (const { name } of database.prepare("select name from sqlite_master where type = 'trigger'").all()) {
    database.exec(`drop trigger ${name}`);
  }
  database.exec(statement.replace("rowid = 1", "digest = (select min(digest) from gate_objects)"));
  database.close();
  expect(await app.json("verify")).toMatchObject({ exit: 1, problems: [expect.stringMatching(problem)] });
});

test.each([
  ["decision", () => "pass"],
  ["bundle", ({ baseline }) => baseline],
  ["baseline", () => null],
  ["never", () => "clear"],
  ["expiresAt", () => "2100-01-01T00:00:00.000Z"],
])("verify finds an event whose %s is not that of its verdict, though the chain holds", async (key, forge) => {
  const checks = [{ type: "equals", value: "yes", label: "unsafe" }];
  const { app } = await evaluated(["yes", "no"], { checks, policy: { never: ["unsafe"] } });
  const { ledger, store } = await openWorkspace({ cwd: app.folder, env: {} });
  const entries = await ledger.read();
  const { event } = entries.at(-1);
  await ledger.append(entries, { ...event, [key]: forge(event) });
  await store.close();

  const problems = [`The verdict and event 5 of quiz do not agree on its ${key}.`];
  expect(await app.json("verify")).toMatchObject({ exit: 1, problems });
});

test("a store with nothing in it is not verified", async () => {
  expect(await quiz(1, {}).json("verify")).toMatchObject({ exit: 2, error: { code: "empty_store" } });
});
