import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { promote } from "../gate/operations/promote.ts";
import { openWorkspace } from "../gate/workspace.ts";
import { databaseUrl, ENGINES } from "../testing/database.ts";
import { asking, open, questions, quiz, recorded, settings } from "../testing/library.ts";
import { chatServer } from "../testing/server.ts";
import { rollBack } from "./rollback.ts";

const REPLIES = { a: ["yes", "yes"], b: ["yes", "yes"], c: ["yes", "yes"], bad: ["yes", "secret"] };
const BUNDLES = Object.assign({}, ...Object.entries(REPLIES).map(([name, replies]) => recorded(name, replies)));
const NEVER = { checks: [{ type: "not-contains", value: "secret", label: "unsafe" }], policy: { never: ["unsafe"] } };
const OVERRIDE = { override: true, reason: "outage" };

/** v1 to v3 are good, and v4 is bad. */
async function setUp({ engine = "sqlite", config, live = [] } = {}) {
  const app = quiz(2, BUNDLES, config, { GATE_DATABASE_URL: await databaseUrl(engine) });
  const gate = await open(app);
  for (const name of Object.keys(REPLIES)) await gate.register(`${name}.yaml`);
  const release = async (ref, options) => {
    await gate.evaluate(ref);
    return gate.promote(ref, options);
  };
  for (const ref of live) await release(ref);
  return { app, gate, release };
}

const refused = (code, version) => ({ outcome: "refused", code, active: version ? { version } : null });

describe("promote", () => {
  test.each([
    ["was never evaluated", "no_evidence", () => {}],
    ["was compared with another bundle", "no_evidence", (gate) => gate.evaluate("v2", { baseline: "v3" })],
    ["was compared with itself", "no_evidence", (gate) => gate.evaluate("v2", { baseline: "v2" })],
    ["has only another bundle's verdict", "no_evidence", (gate) => gate.evaluate("v3")],
  ])("refuses a bundle that %s", async (_name, code, prepare) => {
    const { gate } = await setUp({ live: ["v1"] });
    await prepare(gate);
    expect(await gate.promote("v2")).toMatchObject(refused(code, "v1"));
  });

  test.each([
    ["cases", { "cases.jsonl": questions(1) }, "suite"],
    ["check module", { "m.mjs": "export default () => 1 > 0;" }, "suite"],
    [
      "policy",
      { "gate.yaml": settings({ checks: [{ type: "module", module: "m.mjs" }], policy: { floor: 0 } }) },
      "policy",
    ],
    ["bundle", recorded("b", ["yes", "yes!"]), "not been evaluated"],
  ])("refuses after a change to the %s", async (_name, files, why) => {
    const checks = [{ type: "module", module: "m.mjs" }];
    const app = quiz(2, { ...BUNDLES, "m.mjs": "export default () => true;" }, { checks });
    expect((await (await open(app)).evaluate("b.yaml")).verdict).toBe("pass");
    app.write(files);
    const result = await (await open(app)).promote("b.yaml");
    expect(result).toMatchObject({ ...refused("no_evidence"), message: expect.stringContaining(why) });
  });

  test("refuses a blocked bundle, whether or not anything is active", async () => {
    const { release } = await setUp();
    expect(await release("v4")).toMatchObject(refused("blocked"));
    await release("v1");
    expect(await release("v4")).toMatchObject(refused("blocked", "v1"));
  });

  test("goes by the newest verdict, and waits on an inconclusive one", async () => {
    let isDown = false;
    const server = await chatServer(() => (isDown ? { status: 400 } : "yes"));
    const gate = await open(quiz(2, { "a.yaml": asking(server.model()) }));
    expect((await gate.evaluate("a.yaml")).verdict).toBe("pass");
    isDown = true;
    await gate.evaluate("a.yaml", { repeats: 4 });
    expect(await gate.promote("v1")).toMatchObject({ outcome: "waiting", active: null });
  });

  test("does not skip the default stages, except for the first release", async () => {
    const { release } = await setUp({ config: { stages: undefined }, live: ["v1"] });
    expect(await release("v2")).toMatchObject({
      active: { version: "v1" },
      rollout: { version: "v2", stage: "shadow" },
    });
  });

  test("by override needs a reason, and shows for as long as the bundle is live", async () => {
    const { gate, release } = await setUp({ live: ["v1"] });
    await expect(gate.promote("v4", { override: true, reason: " " })).rejects.toMatchObject({ code: "usage" });
    expect((await gate.promote("v4", OVERRIDE)).outcome).toBe("activated");
    expect((await gate.evaluate("v2")).notes.join()).toContain("tester's override: outage");
    await release("v2");
    expect((await gate.status()).override).toBeNull();
    await gate.rollback();
    expect((await gate.status()).override).toEqual({ actor: "tester", reason: "outage" });
  });

  test("by override never lifts a never label, nor skips looking for one", async () => {
    const { gate, release } = await setUp({ config: NEVER, live: ["v1"] });
    expect(await gate.promote("v4", OVERRIDE)).toMatchObject(refused("never", "v1"));
    expect(await release("v4", OVERRIDE)).toMatchObject(refused("never", "v1"));
    expect((await release("v2", OVERRIDE)).outcome).toBe("activated");
  });
});

describe.each(ENGINES)("on %s", (engine) => {
  test("adopt works only while nothing is active, even in a race", async () => {
    const { app, gate } = await setUp({ engine });
    const results = await Promise.all([gate.adopt("v1"), (await open(app)).adopt("v2")]);
    expect(results.map(({ code, outcome }) => code ?? outcome).sort()).toEqual(["activated", "already_active"]);
    expect((await gate.adopt("active")).outcome).toBe("unchanged");
  });

  test("rollback goes back one step, and further only to a named bundle that was active", async () => {
    const { gate, release } = await setUp({ engine });
    expect(await gate.rollback()).toMatchObject(refused("nothing_active"));
    await release("v1");
    expect(await gate.rollback()).toMatchObject(refused("nothing_to_restore", "v1"));
    await release("v2");
    await release("v3");
    expect(await gate.rollback({ ref: "v2" })).toMatchObject(refused("not_live", "v3"));
    expect(await gate.rollback({ ref: "v3" })).toMatchObject({ outcome: "rolledBack", active: { version: "v2" } });
    expect(await gate.rollback()).toMatchObject({ ...refused("nothing_to_undo", "v2"), next: "gate rollback --to v1" });
    for (const [to, code] of Object.entries({ v2: "already_active", v3: "rolled_back", v4: "never_active" })) {
      expect(await gate.rollback({ to })).toMatchObject(refused(code, "v2"));
    }
    expect((await gate.rollback({ to: "v1" })).active.version).toBe("v1");
  });

  test("a rolled-back bundle returns only with a reason and a verdict recorded since", async () => {
    const { gate, release } = await setUp({ engine, live: ["v1", "v2"] });
    await gate.rollback();
    expect(await gate.promote("v2", { reason: "fixed" })).toMatchObject(refused("rolled_back", "v1"));
    expect(await gate.promote("v2", OVERRIDE)).toMatchObject(refused("rolled_back", "v1"));
    expect(await release("v2")).toMatchObject(refused("rolled_back", "v1"));
    expect((await gate.promote("v2", { reason: "fixed" })).outcome).toBe("activated");
  });

  test("a promotion that is in flight when a rollback lands is refused", async () => {
    const { app, gate } = await setUp({ engine, live: ["v1", "v2"] });
    await gate.evaluate("v3");
    const workspace = await openWorkspace({ cwd: app.folder, env: app.env });
    const { ledger, store } = workspace;
    const append = async (...args) => {
      expect((await gate.rollback({ ref: "v2" })).outcome).toBe("rolledBack");
      return ledger.append(...args);
    };
    const result = await promote({ ...workspace, ledger: { ...ledger, append } }, "v3").finally(store.close);
    expect(result).toMatchObject({ outcome: "refused", code: "conflict" });
    expect((await gate.status()).active.version).toBe("v1");
  });

  test.each([
    ["wins over a promotion", (gate) => gate.promote("v3"), "rolledBack"],
    ["takes down no second bundle after another rollback", (gate) => gate.rollback(), "refused"],
  ])("a rollback that is overtaken %s", async (_name, overtake, outcome) => {
    const { app, gate } = await setUp({ engine, live: ["v1", "v2"] });
    await gate.evaluate("v3");
    const workspace = await openWorkspace({ cwd: app.folder, env: app.env });
    const { ledger, store } = workspace;
    let overtaken = null;
    const append = async (...args) => {
      overtaken ??= await overtake(gate);
      return ledger.append(...args);
    };
    const site = { ...workspace, ledger: { ...ledger, append } };
    expect((await rollBack(site, {}, await ledger.read()).finally(store.close)).outcome).toBe(outcome);
    expect(overtaken.code).toBeUndefined();
    expect((await gate.status()).active.version).toBe("v1");
    expect(await gate.rollback({ to: "v3" })).toMatchObject({ outcome: "refused" });
  });

  test("of two promotions at once, one lands", async () => {
    const { app, gate } = await setUp({ engine, live: ["v1"] });
    for (const ref of ["v2", "v3"]) await gate.evaluate(ref);
    const other = await open(app);
    const results = await Promise.all([gate.promote("v2"), other.promote("v3")]);
    expect(results.map(({ outcome }) => outcome).sort()).toEqual(["activated", "refused"]);
  });
});

test("no sequence of operations activates a bundle without evidence", async () => {
  const ref = fc.constantFrom("v1", "v2", "v3", "v4");
  const operation = fc.record({
    kind: fc.constantFrom("evaluate", "release", "release", "promote", "promote", "rollback", "edit"),
    ref,
    other: fc.option(ref, { nil: undefined, freq: 2 }),
  });
  let activations = 0;
  const property = fc.asyncProperty(fc.array(operation, { minLength: 6, maxLength: 16 }), async (operations) => {
    const { app, gate } = await setUp();
    const [passed, onceActive] = [new Set(), new Set()];
    let [cases, active] = [2, undefined];
    for (const { kind, ref, other } of operations) {
      if (kind === "edit") {
        cases = 3 - cases;
        app.write({ "cases.jsonl": questions(cases) });
      }
      if (kind === "evaluate" || kind === "release") {
        const baseline = kind === "evaluate" ? other : undefined;
        const { verdict } = await gate.evaluate(ref, { baseline });
        if (verdict === "pass") passed.add(`${ref} ${baseline ?? active} ${cases}`);
      }
      if (kind === "promote" || kind === "release") await gate.promote(ref, { reason: "why not" });
      if (kind === "rollback") await gate.rollback({ to: other });

      const now = (await gate.status()).active?.version;
      if (now === active) continue;
      if (kind === "rollback") {
        expect(onceActive).toContain(now);
        onceActive.delete(active);
        for (const key of passed) if (key.startsWith(`${active} `)) passed.delete(key);
      } else {
        expect(passed).toContain(`${now} ${active} ${cases}`);
        activations += 1;
      }
      onceActive.add(now);
      active = now;
    }
  });
  await fc.assert(property, { numRuns: 30 });
  expect(activations).toBeGreaterThan(10);
});
