import type { VNode } from "preact";
import type { RolloutStatus } from "../../operations/status.ts";
import type { Agent } from "../fleet.ts";
import { Notice, type Tone } from "../parts/states.tsx";

const READINESS: Record<RolloutStatus["ready"], [Tone, string]> = {
  hold: ["plain", "Waiting."],
  signOff: ["warn", "Waiting for a sign-off."],
  advance: ["good", "Ready to advance."],
  rollBack: ["bad", "It must be rolled back."],
};

export function Pipeline({ rollout: { steps, step } }: { rollout: RolloutStatus }): VNode {
  return (
    <ol class="pipeline" aria-label="Stages">
      {[...steps, "active"].map((name, index) => (
        <li key={index} class={index < step ? "behind" : undefined} aria-current={index === step && "step"}>
          {name}
        </li>
      ))}
    </ol>
  );
}

export function Split({ agent: { active, rollout } }: { agent: Agent }): VNode {
  const percent = rollout?.percent ?? 0;
  return (
    <div class="stack tight">
      <div class="split" aria-hidden="true">
        <span class="control" style={{ flexGrow: 100 - percent }} />
        {percent > 0 && <span class="candidate" style={{ flexGrow: percent }} />}
      </div>
      <ul class="legend spread" aria-label="Traffic split">
        <li class="control">
          {active?.version} answers {100 - percent}% of keys
        </li>
        {rollout && (
          <li class="candidate">
            {rollout.version}{" "}
            {rollout.stage === "shadow" ? "runs in shadow, and answers nobody" : `answers ${percent}%`}
          </li>
        )}
      </ul>
    </div>
  );
}

export function Readiness({ rollout: { ready, reason } }: { rollout: RolloutStatus }): VNode {
  const [tone, title] = READINESS[ready];
  const isUnproven = ready === "advance" && reason.startsWith("Unproven");
  return (
    <Notice tone={isUnproven ? "warn" : tone} title={title}>
      {reason}
    </Notice>
  );
}
