import type { VNode } from "preact";
import type { BundleStatus } from "../../operations/status.ts";
import type { Agent } from "../fleet.ts";
import { at, verdictLink } from "../links.ts";
import { Badge } from "../parts/badge.tsx";
import { Card } from "../parts/page.tsx";
import { Empty } from "../parts/states.tsx";
import { useSome } from "../parts/text.tsx";
import { StartButton } from "./controls.tsx";

export function Bundles({ agent }: { agent: Agent }): VNode {
  const [shown, more] = useSome(agent.bundles, 10, "bundle");
  return (
    <Card title="Bundles">
      {shown.length === 0 ? (
        <Empty title="None is registered.">
          <code>gate evaluate &lt;bundle&gt;</code> registers one and judges it.
        </Empty>
      ) : (
        <ul class="rows">
          {shown.map((bundle) => (
            <Bundle key={bundle.digest} agent={agent} bundle={bundle} />
          ))}
        </ul>
      )}
      {more}
    </Card>
  );
}

function Bundle({ agent, bundle: { version, state, verdict } }: { agent: Agent; bundle: BundleStatus }): VNode {
  const { active, rollout } = agent;
  // A bundle that was rolled back may return, on a verdict made since. The gateway knows whether it has one.
  const mayStart = !rollout && (state === "passed" || (state === "rolled back" && verdict !== null));
  return (
    <li>
      <a class="version" href={at(agent, ["bundles", version])}>
        {version}
      </a>
      <Badge>{state}</Badge>
      <span class="buttons end">
        {mayStart && <StartButton agent={agent} version={version} />}
        {verdict && (
          <a href={verdictLink(agent, verdict)} aria-label={`Verdict on ${version}`}>
            Verdict
          </a>
        )}
        {active && state !== "active" && (
          <a href={at(agent, ["diff"], { from: active.version, to: version })} aria-label={`Diff of ${version}`}>
            Diff
          </a>
        )}
      </span>
    </li>
  );
}
