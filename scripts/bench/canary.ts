import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import postgres from "postgres";
import { type Gate, openGate } from "../../gate/index.ts";
import { AGENT } from "./load.ts";
import { casesOf, FORBIDDEN, MODEL, PROMPTS } from "./workload.ts";

export interface Canary {
  folder: string;
  env: Record<string, string>;
  gate: Gate;
  /** Starts the canary, or starts it again after a rollback. */
  start(): Promise<void>;
}

/** A scratch project whose candidate can take half the keys, with one live check. On Postgres it has its own database. */
export async function withCanary(
  baseUrl: string,
  postgresUrl: string | undefined,
  work: (canary: Canary) => Promise<void>,
): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "gate-bench-"));
  const write = (name: string, value: unknown): void => writeFileSync(join(folder, name), JSON.stringify(value));
  const suite = { cases: "cases.json", checks: [{ type: "not-icontains", value: FORBIDDEN }] };
  write("gate.yaml", { agent: AGENT, suite, stages: [{ canary: { steps: [50], settleSeconds: 1, signOff: true } }] });
  write("cases.json", casesOf(200));
  for (const [name, prompt] of Object.entries(PROMPTS))
    write(`${name}.yaml`, { model: { provider: "openai", name: MODEL, baseUrl }, prompt });

  const admin = postgresUrl ? postgres(postgresUrl, { max: 1, onnotice: () => {} }) : undefined;
  const database = `gate_bench_${randomUUID().replaceAll("-", "")}`;
  const env: Canary["env"] = {};
  if (postgresUrl) env.GATE_DATABASE_URL = Object.assign(new URL(postgresUrl), { pathname: database }).href;
  try {
    await admin?.unsafe(`create database ${database}`);
    const gate = await openGate({ cwd: folder, env });
    const start = async (): Promise<void> => {
      await gate.adopt("baseline.yaml");
      await gate.evaluate("candidate.yaml");
      const { outcome, message } = await gate.promote("candidate.yaml", { reason: "benchmark" });
      assert.equal(outcome, "advanced", message);
    };
    await work({ folder, env, gate, start }).finally(gate.close);
  } finally {
    rmSync(folder, { recursive: true, force: true });
    await admin?.unsafe(`drop database if exists ${database} with (force)`).finally(() => admin.end());
  }
}
