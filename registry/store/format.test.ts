import { copyFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { databaseUrl, ENGINES } from "../../testing/database.ts";
import { project } from "../../testing/project.ts";
import { packagePath } from "../package-root.ts";

// A released gate wrote each of these stores. They are never written again: a later gate has to open them as they are.
describe.each(ENGINES)("on %s", (engine) => {
  test("a store of format 1 opens whole", async () => {
    const config = { agent: "kept", suite: { cases: "cases.jsonl" }, roles: { lead: ["tester"] } };
    const folder = project({ "gate.yaml": config }, { GATE_DATABASE_URL: await databaseUrl(engine) });
    copyFileSync(packagePath("registry", "store", "format-1.db"), join(folder.folder, "old.db"));
    expect(await folder.json("store", "copy", "--from", "old.db")).toMatchObject({ exit: 0 });
    expect(await folder.json("verify")).toMatchObject({ exit: 0 });

    const { events } = await folder.json("log");
    const kinds = [
      "registered",
      "adopted",
      "evaluated",
      "rolloutStarted",
      "advanced",
      "signOffAsked",
      "signedOff",
      "activated",
      "rolledBack",
    ];
    expect(new Set(events.map(({ type }) => type))).toEqual(new Set(kinds));
    const { active, rollout, actions } = await folder.json("status");
    expect(active.version).toBe("v1");
    expect(rollout).toMatchObject({ version: "v4", stage: "shadow", evidence: { requests: { candidate: 3 } } });
    expect(actions).toMatchObject([{ state: "unknown", tool: "send" }]);
    expect((await folder.json("token", "list")).tokens).toEqual([{ name: "app", roles: ["run"] }]);

    const blocked = await folder.json("show", "v2", "--case", "odd");
    expect(blocked.trials.map(({ trace }) => trace.output)).toEqual(["ok \0\ud800", "wrong"]);
    expect((await folder.json("diff", "v1", "v2")).changes).toMatchObject([{ path: "system" }]);
    expect(await folder.json("report", "v2", "--markdown", "report.md")).toMatchObject({ exit: 0 });
    expect(await folder.json("run", "question=even")).toMatchObject({ exit: 0, version: "v1", output: "ok" });
  });
});

test("there is a kept store for each format", () => {
  const kept = readdirSync(packagePath("registry", "store")).filter((name) => /^format-\d+\.db$/.test(name));
  expect(kept).toHaveLength(readdirSync(packagePath("migrations", "sqlite")).length);
});
