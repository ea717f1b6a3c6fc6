import type { LedgerEvent } from "../registry/events.ts";
import { hasRole, type Roles } from "./config.ts";
import type { Refusal } from "./refusal.ts";
import { refuse } from "./refusal.ts";
import { type Release, versionOf } from "./release.ts";

export interface Signature {
  bundle: string;
  actor: string;
  reason: string | undefined;
  roles: Roles;
}

/** A sign-off is for one step, and by someone who did not ask for it. */
export function decideSignOff(
  release: Release,
  { bundle, actor, reason, roles }: Signature,
): Refusal | { event: LedgerEvent } {
  const { rollout } = release;
  const { version } = versionOf(release, bundle);
  const signOff = rollout?.steps[rollout.step]?.signOff;
  if (rollout?.digest !== bundle || !signOff)
    return refuse("nothing_to_sign", `${version} does not need a sign-off now.`, "gate status");
  if (rollout.signedOffBy) {
    return refuse(
      "already_decided",
      `${rollout.signedOffBy} has signed this step off already.`,
      `gate promote ${version}`,
    );
  }
  if (rollout.askedBy.includes(actor)) {
    return refuse("own_request", `${actor} asked for this promotion, so someone else must sign it off.`, "gate status");
  }
  if (signOff !== true && !hasRole(roles, signOff, actor)) {
    return refuse(
      "wrong_role",
      `The sign-off needs the role ${signOff}, and roles in gate.yaml does not give that to ${actor}.`,
      "gate status",
    );
  }
  return { event: { type: "signedOff", bundle, reason } };
}
