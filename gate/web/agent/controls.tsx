import type { VNode } from "preact";
import type { RolloutStatus } from "../../operations/status.ts";
import type { Timeline } from "../../operations/timeline.ts";
import { ActButton } from "../acting.tsx";
import type { Agent } from "../fleet.ts";
import { Readiness } from "./rollout.tsx";

interface RolloutProps {
  agent: Agent;
  rollout: RolloutStatus;
}

export function Controls({ agent, history }: { agent: Agent; history: Timeline | undefined }): VNode | null {
  const { active, rollout } = agent;
  if (rollout) return <RolloutControls agent={agent} rollout={rollout} />;
  if (!active || history?.generation !== agent.generation || history.restorable.length === 0) return null;
  return (
    <ActButton
      agent={agent}
      verb="rollback"
      body={{ ref: active.version }}
      restorable={history.restorable}
      label="Roll back"
      title={`Roll back ${active.version}?`}
      detail={<p>It stops serving, and the actions that it has held are cancelled.</p>}
    />
  );
}

function RolloutControls({ agent, rollout }: RolloutProps): VNode {
  const { version, steps, step, ready } = rollout;
  return (
    <>
      <ActButton
        agent={agent}
        verb="rollback"
        body={{ ref: version }}
        label="Roll back"
        title={`Roll back ${version}?`}
        detail={
          <p>
            Its rollout ends, the actions that it has held are cancelled, and {agent.active?.version} serves every
            request.
          </p>
        }
      />
      {ready === "signOff" && <SignOffButton agent={agent} rollout={rollout} />}
      <ActButton
        agent={agent}
        verb="promote"
        primary={ready === "advance"}
        body={{ ref: version }}
        label="Promote"
        title={`Promote ${version} to ${steps[step + 1] ?? "active"}?`}
        detail={<Readiness rollout={rollout} />}
      />
    </>
  );
}

export function SignOffButton({ agent, rollout: { version, steps, step, reason } }: RolloutProps): VNode {
  return (
    <ActButton
      agent={agent}
      verb="approve"
      primary
      body={{ id: version }}
      label="Sign off"
      title={`Sign off ${version} to leave ${steps[step]}?`}
      detail={<p>{reason}</p>}
    />
  );
}

export function StartButton({ agent, version, primary }: { agent: Agent; version: string; primary?: boolean }): VNode {
  const effect = agent.active
    ? `It enters the first stage in gate.yaml. If there are no stages, it replaces ${agent.active.version} at once.`
    : "Nothing is active, so it goes live at once.";
  return (
    <ActButton
      agent={agent}
      verb="promote"
      primary={primary}
      body={{ ref: version }}
      label={`Promote ${version}`}
      title={`Promote ${version}?`}
      detail={<p>{effect} gate first checks that its verdict still counts.</p>}
    />
  );
}
