import type { VNode } from "preact";
import { visible } from "../../../registry/wording.ts";
import type { Action } from "../../../stages/actions.ts";
import { ActButton } from "../acting.tsx";
import { SignOffButton } from "../agent/controls.tsx";
import { Pipeline } from "../agent/rollout.tsx";
import { type Agent, countWaiting, needsSignOff, useFleet } from "../fleet.ts";
import { at } from "../links.ts";
import { Badge } from "../parts/badge.tsx";
import { Card, Caveats, Page } from "../parts/page.tsx";
import { Empty } from "../parts/states.tsx";
import { useSome, Verbatim, When } from "../parts/text.tsx";

const EXPLANATIONS: Partial<Record<Action["state"], string>> = {
  interrupted: "The process that ran it stopped. Resuming takes the run on from where it was.",
  unknown:
    "The write was sent and no answer came, so it may have happened. Check the other system. Resuming sends it again only if the tool is idempotent.",
};

export function QueuePage(): VNode {
  const agents = useFleet();
  const all = agents.flatMap((agent) => agent.actions.map((action) => ({ agent, action })));
  const [shown, more] = useSome(all, 20, "action");
  return (
    <Page title="Queue" subtitle="Sign-offs and held actions. Nothing here goes ahead until a person decides.">
      {countWaiting(agents) === 0 && (
        <Empty title="Nothing waits for a person.">
          A tool call comes here when a guard holds it, and a rollout when its stage needs a sign-off.
        </Empty>
      )}
      {agents.filter(needsSignOff).map((agent) => (
        <SignOff key={agent.agent} agent={agent} />
      ))}
      {shown.map(({ agent, action }) => (
        <HeldAction key={`${agent.agent} ${action.id}`} agent={agent} action={action} />
      ))}
      {more}
    </Page>
  );
}

function SignOff({ agent }: { agent: Agent }): VNode | null {
  const { rollout } = agent;
  if (!rollout) return null;
  const { version, steps, step, reason } = rollout;
  return (
    <Card title={`Sign-off for ${version} to leave ${steps[step]}`} aside={agent.agent}>
      <Caveats agent={agent} />
      <Pipeline rollout={rollout} />
      <p>{reason}</p>
      <div class="buttons">
        <SignOffButton agent={agent} rollout={rollout} />
        <ActButton
          agent={agent}
          verb="reject"
          body={{ id: version }}
          label="Reject"
          title={`Reject ${version}?`}
          detail={<p>This ends its rollout, and {agent.active?.version} serves every request.</p>}
        />
        <a href={at(agent)}>See the evidence</a>
      </div>
    </Card>
  );
}

function HeldAction({ agent, action }: { agent: Agent; action: Action }): VNode {
  const { id, state, version, role, guard, expiresAt } = action;
  return (
    <Card
      title={
        <>
          {visible(action.tool)} <Badge>{state}</Badge>
        </>
      }
      aside={`${agent.agent} · ${id}`}
    >
      <Caveats agent={agent} />
      <p class="muted">
        Asked for by <a href={at(agent, ["bundles", version])}>{version}</a>
        {guard && `, and held by the guard ${guard}`}.{" "}
        {role && (
          <>
            It needs the role <strong>{role}</strong>.{" "}
          </>
        )}
        {expiresAt && (
          <>
            It expires <When iso={expiresAt} />.
          </>
        )}
        {EXPLANATIONS[state]}
      </p>
      <Verbatim value={action.args} />
      <div class="buttons">
        <Rulings agent={agent} action={action} />
        <a href={at(agent, ["runs", action.run])}>See the run so far</a>
      </div>
    </Card>
  );
}

export function Rulings({ agent, action: { id, state, args, tool } }: { agent: Agent; action: Action }): VNode {
  const [yes, no] = state === "held" ? ["Approve", "Reject"] : ["Resume", "Close the run"];
  const ruling = (label: string, effect: string) => ({
    agent,
    label,
    body: { id },
    title: `${label}: ${visible(tool)}?`,
    detail: (
      <>
        <p>{effect}</p>
        <Verbatim value={args} />
      </>
    ),
  });
  return (
    <>
      <ActButton
        verb="approve"
        primary
        {...ruling(yes, EXPLANATIONS[state] ?? "It runs once, with exactly these arguments.")}
      />
      <ActButton
        verb="reject"
        {...ruling(no, state === "held" ? "It will never run." : "Nothing more will be sent for it.")}
      />
    </>
  );
}
