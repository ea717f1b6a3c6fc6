import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { writeDetails } from "../../evals/details.ts";
import { readVerdict } from "../../evals/stored-verdict.ts";
import { resolveRef } from "../../gate/refs.ts";
import { readRelease, type Workspace } from "../../gate/workspace.ts";
import { bytesObject, jsonObject } from "../../registry/digest.ts";
import type { LedgerEvent } from "../../registry/events.ts";
import { talliesOf } from "../../stages/monitor.ts";
import { hashKey, type Phase, phaseOf, streamOf, takesPart } from "../../stages/phase.ts";
import { Recorder } from "../../stages/recorder.ts";
import type { Canary } from "./canary.ts";
import { casesOf } from "./workload.ts";

export interface Size {
  events: number;
  observations: number;
  cases: number;
}

/** What a gateway records between two ticks, at 5,000 requests a second. */
const BATCH = 500;
const REQUESTS_A_KEY = 10;
const VERDICTS_A_BUNDLE = 4;

/** Leaves v1 active and v2 in a canary, with that much history, traffic and evidence. */
export async function stock(canary: Canary, site: Workspace, { events, observations, cases }: Size): Promise<void> {
  const writeCases = (count: number): void =>
    writeFileSync(join(canary.folder, "cases.json"), JSON.stringify(casesOf(count).map((row, id) => ({ id, ...row }))));
  writeCases(10);
  await canary.start();
  await canary.gate.rollback();
  await addHistory(site, events);
  writeCases(cases);
  await canary.start();
  await addTraffic(site, observations);
}

/** Other bundles, each evaluated a few times, rolled out and rolled back. Each verdict is v2's, with objects of its own. */
async function addHistory(site: Workspace, events: number): Promise<void> {
  const { bundle } = await resolveRef(site, "v2");
  const [evaluated, started, rolledBack] = (await site.ledger.read()).slice(-3).map(({ event }) => event);
  assert.ok(evaluated?.type === "evaluated" && started?.type === "rolloutStarted" && rolledBack);
  const { record, details: cases } = await readVerdict(site.store, evaluated.verdict, "");
  for (let number = 3; (await site.ledger.read()).length < events; number++) {
    const object = jsonObject({ ...bundle, prompt: `Draft ${number}. {{ ticket }}` });
    const [version, digest] = [`v${number}`, object.digest];
    await site.store.putObjects([object]);
    await append(site, { type: "registered", bundle: digest, version, file: "candidate.yaml" });
    let verdict = "";
    for (let index = 0; index < VERDICTS_A_BUNDLE; index++) {
      const details = bytesObject(writeDetails(cases, (item) => ({ ...item, id: `${item.id}-${number}-${index}` })));
      const own = jsonObject({
        ...record,
        candidate: { ...record.candidate, version, digest },
        details: details.digest,
      });
      verdict = own.digest;
      await site.store.putObjects([details, own]);
      await append(site, { ...evaluated, bundle: digest, verdict });
    }
    await append(site, { ...started, bundle: digest, verdict });
    await append(site, { ...rolledBack, bundle: digest });
  }
}

async function append({ ledger }: Workspace, event: LedgerEvent): Promise<void> {
  assert.ok(await ledger.append(await ledger.read(), event));
}

async function currentPhase(site: Workspace): Promise<Phase> {
  const phase = phaseOf(await readRelease(site));
  assert.ok(phase);
  return phase;
}

/** Requests as a gateway records them. One key in 50 fails its check, on each arm. */
export async function addTraffic(site: Workspace, requests: number): Promise<void> {
  const [phase, recorder] = [await currentPhase(site), new Recorder(site)];
  const keys = { control: 0, candidate: 0 };
  for (let sent = 0; sent < requests; ) {
    const key = hashKey(phase, String(sent));
    const arm = takesPart(phase, key) ? "candidate" : "control";
    const reading = { checked: true, ms: 812.5, usd: 0.00042, ...(++keys[arm] % 50 === 0 && { failed: ["check"] }) };
    for (let index = 0; index < REQUESTS_A_KEY; index++, sent++)
      recorder.observe(phase.generation, { kind: "run", at: Date.now(), key, [arm]: reading });
    if (sent % BATCH === 0 || sent >= requests) await recorder.flush();
  }
}

/** As if no gateway had ever read the current step's observations. */
export async function dropSummary(site: Workspace): Promise<void> {
  await site.store.deleteDocument(talliesOf(site.agent), streamOf(site.agent, await currentPhase(site)));
}

/** Starts the last rollout again, without its evaluation, unless it is still going. */
export async function restartRollout(site: Workspace): Promise<void> {
  const started = (await site.ledger.read()).findLast(({ event }) => event.type === "rolloutStarted");
  assert.ok(started);
  if (!(await readRelease(site)).rollout) await append(site, started.event);
}
