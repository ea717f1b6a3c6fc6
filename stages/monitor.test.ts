import { expect, onTestFinished, test } from "vitest";
import { openWorkspace } from "../gate/workspace.ts";
import { asking, open, quiz } from "../testing/library.ts";
import { Recorder } from "./recorder.ts";

test("status does not read a long stream again, and never calls a rollout ready on old figures", async () => {
  const bundles = ["a", "b"].map((system) => [
    `${system}.yaml`,
    asking({ provider: "fixture", module: "yes.mjs" }, { system }),
  ]);
  const stages = [{ canary: { steps: [50], minSeconds: 0, settleSeconds: 0 } }];
  const files = { "yes.mjs": 'export default () => "yes";', ...Object.fromEntries(bundles) };
  const app = quiz(6, files, { checks: [{ type: "not-contains", value: "wrong" }], stages });
  const gate = await open(app);
  await gate.adopt("a.yaml");
  await gate.evaluate("b.yaml");
  const { generation } = await gate.promote("v2");
  const site = await openWorkspace({ cwd: app.folder, env: app.env });
  onTestFinished(() => site.store.close());
  const recorder = new Recorder(site);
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
