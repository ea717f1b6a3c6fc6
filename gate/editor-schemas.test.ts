import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { packagePath } from "../registry/package-root.ts";
import { project } from "../testing/project.ts";

test("init names schemas that accept every example, and catch a misspelling", async () => {
  const app = project();
  await app.json("init");
  const validatorOf = (file) => {
    const [, path] = /^# yaml-language-server: \$schema=(.+)/.exec(readFileSync(join(app.folder, file), "utf8"));
    return new Ajv({ strict: false }).compile(JSON.parse(readFileSync(join(app.folder, path), "utf8")));
  };
  const [settings, bundle] = [validatorOf("gate.yaml"), validatorOf("bundle.yaml")];
  const examples = globSync(["*/gate.yaml", "*/bundles/*.yaml"], { cwd: packagePath("fixtures"), absolute: true });
  expect(examples.length).toBeGreaterThan(10);
  for (const path of examples) {
    const validate = path.endsWith("gate.yaml") ? settings : bundle;
    expect(validate(parse(readFileSync(path, "utf8"), { merge: true })) || validate.errors, path).toBe(true);
  }
  const base = { agent: "a", suite: { cases: "c.jsonl" } };
  expect(settings({ ...base, stages: ["shadow", "canary"], policy: null })).toBe(true);
  expect(settings({ ...base, policy: { marginn: 0.1 } })).toBe(false);
  expect(settings({ agent: "a", suite: { cases: "c.jsonl", checks: [{ type: "equal", value: "x" }] } })).toBe(false);
  expect(bundle({ model: { provider: "openai", name: "m" } })).toBe(false);
});
