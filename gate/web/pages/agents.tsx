import type { VNode } from "preact";
import { count } from "../../../registry/wording.ts";
import { Pipeline, Readiness, Split } from "../agent/rollout.tsx";
import { type Agent, countWaiting, needsSignOff, useFleet } from "../fleet.ts";
import { at } from "../links.ts";
import { Badge } from "../parts/badge.tsx";
import { Card, Caveats, Facts, Page } from "../parts/page.tsx";
import { When } from "../parts/text.tsx";

export function AgentsPage(): VNode {
  const agents = useFleet();
  const rolling = agents.filter(({ rollout }) => rollout).length;
  const summary = `${count(agents.length, "agent")} · ${rolling} rolling out · ${countWaiting(agents)} waiting for a person`;
  return (
    <Page title="Agents" subtitle={summary}>
      {agents.map((agent) => (
        <AgentCard key={agent.agent} agent={agent} />
      ))}
    </Page>
  );
}

function AgentCard({ agent }: { agent: Agent }): VNode {
  const { active, activeSince, rollout, bundles } = agent;
  const [newest] = bundles;
  const waits = [
    agent.actions.length > 0 && count(agent.actions.length, "action"),
    needsSignOff(agent) && "1 sign-off",
  ].filter(Boolean);
  return (
    <Card title={<a href={at(agent)}>{agent.agent}</a>} aside={`generation ${agent.generation}`}>
      <Caveats agent={agent} />
      <Facts
        facts={[
          [
            "Live",
            active?.version ?? "Nothing",
            activeSince ? (
              <>
                activated <When iso={activeSince} />
              </>
            ) : (
              <code>{agent.next}</code>
            ),
          ],
          ["Rolling out", rollout?.version ?? "Nothing", rollout?.steps[rollout.step]],
          ["Waits for a person", waits.length > 0 ? <a href="/queue">{waits.join(", ")}</a> : "Nothing"],
          ["Newest bundle", newest?.version ?? "None", newest && <Badge>{newest.state}</Badge>],
        ]}
      />
      {rollout && (
        <>
          <Pipeline rollout={rollout} />
          <Split agent={agent} />
          <Readiness rollout={rollout} />
        </>
      )}
    </Card>
  );
}
