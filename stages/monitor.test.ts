import { expect, onTestFinished, test } from "vitest";
import { openWorkspace } from "../gate/workspace.ts";
import { asking, open, quiz } from "../testing/library.ts";
import { Controller } from "./controller.ts";
import { Recorder } from "./recorder.ts";

async function canary(timing, now = () => new Date()) {
  const bundles = ["a", "b"].map((system) => [
    `${system}.yaml`,
    asking({ provider: "fixture", module: "yes.mjs" }, { system }),
  ]);
  const stages = [{ canary: { steps: [50], ...timing } }];
  const files = { "yes.mjs": 'export default () => "yes";', ...Object.fromEntries(bundles) };
  const app = quiz(6, files, { checks: [{ type: "not-contains", value: "wrong" }], stages });
  const gate = await open(app, { now });
  await gate.adopt("a.yaml");
  await gate.evaluate("b.yaml");
  const { generation } = await gate.promote("v2");
  const site = await openWorkspace({ cwd: app.folder, env: app.env, now });
  onTestFinished(() => site.store.close());
  return { gate, site, generation, recorder: new Recorder(site) };
}

test("status does not read a long stream again, and never calls a rollout ready on old figures", async () => {
  const { gate, recorder, generation } = await canary({ minSeconds: 0, settleSeconds: 0 });
  let users = 0;
  const record = async (count, reading = { checked: true }) => {
    for (const end = users + count; users < end; users++) {
      const arm = users % 2 === 0 ? "candidate" : "control";
      recorder.observe(generation, { kind: "run", at: Date.now(), key: `user-${users}`, [arm]: reading });
    }
    await recorder.flush();
  };
  const rollout = async (options) => (await gate.status(options)).rollout;

  for (let batch = 0; batch < 12; batch++) await record(1000);
  expect(await rollout()).toMatchObject({ outdated: true, ready: "hold" });
  expect(await rollout({ recount: true })).toMatchObject({
    outdated: false,
    evidence: { requests: { candidate: 6000 } },
  });

  await record(1, { never: "unsafe" });
  expect(await gate.status()).toMatchObject({
    rollout: { outdated: true, ready: "hold" },
    next: "gate status --recount",
  });
  expect((await rollout({ recount: true })).ready).toBe("rollBack");

  await record(2);
  expect(await rollout()).toMatchObject({ outdated: true, ready: "rollBack" });
});

test("failures that another gateway writes late stop a running controller from advancing", async () => {
  let nowMs = Date.now();
  const now = () => new Date(nowMs);
  const { gate, site, recorder, generation } = await canary({ minSeconds: 100, settleSeconds: 60 }, now);
  const [controller, startMs] = [new Controller(site), nowMs];
  const observe = (user, at, failed) =>
    recorder.observe(generation, {
      kind: "run",
      at,
      key: `user-${user}`,
      [user % 2 ? "candidate" : "control"]: { checked: true, failed },
    });
  for (let user = 0; user < 700; user++) observe(user, startMs);
  await recorder.flush();
  nowMs += 70_000;
  await controller.tick();

  for (const user of [1, 3, 5, 7, 9, 11]) observe(user, startMs + 10_000, ["check"]);
  await recorder.flush();
  nowMs += 70_000;
  const turn = await controller.tick({ entries: await site.ledger.read(), actor: "tester" });
  expect(turn).toMatchObject({ step: { kind: "hold" }, event: undefined });
  expect((await gate.status()).active.version).toBe("v1");
});
