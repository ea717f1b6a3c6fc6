import type { Site } from "../agent/runtime.ts";
import type { LedgerEvent } from "../registry/events.ts";
import type { Ledger } from "../registry/ledger.ts";
import type { LiveSettings, Roles } from "./config.ts";
import { describeStep } from "./phase.ts";
import { foldLedger, versionOf } from "./release.ts";

/** Where an agent is live. */
export interface LiveSite extends Site {
  ledger: Ledger;
  live: LiveSettings;
  roles: Roles;
  now(): Date;
}

/** Sends the webhook for an event that has just been written, if there is one to send. */
export async function announce(site: LiveSite, event: LedgerEvent): Promise<void> {
  const { agent, live, env, warn, ledger } = site;
  if (!live.webhook) return;
  const entries = await ledger.read();
  const entry = entries.findLast(
    (written) => written.event.type === event.type && written.event.bundle === event.bundle,
  );
  const release = foldLedger(entries.slice(0, entry?.generation));
  const { version, digest } = versionOf(release, event.bundle);
  const { rollout, generation } = release;
  const stage = event.type === "rolledBack" ? "rolled back" : describeStep(rollout?.steps[rollout.step]);
  const reason = ("reason" in event && event.reason) || ("evidence" in event && event.evidence) || undefined;
  // Chat tools show `text`. It holds only gate's own words, since they would read markup in a reason.
  const text = `${agent} ${version}: ${event.type === "signOffAsked" ? `waits for a sign-off in ${stage}` : stage}`;
  const payload = {
    agent,
    generation,
    type: event.type,
    version,
    digest,
    stage,
    reason,
    actor: entry?.actor,
    at: entry?.at,
    text,
  };
  await (await import("./webhook.ts")).sendWebhook(live.webhook, payload, env, warn);
}
