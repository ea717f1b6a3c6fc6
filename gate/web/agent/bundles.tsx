import type { VNode } from "preact";
import type { BundleStatus } from "../../operations/status.ts";
import type { Moment } from "../../operations/timeline.ts";
import type { Agent } from "../fleet.ts";
import { at, verdictLink } from "../links.ts";
import { Badge } from "../parts/badge.tsx";
import { Card } from "../parts/page.tsx";
import { Empty } from "../parts/states.tsx";
import { useSome } from "../parts/text.tsx";
import { StartButton } from "./controls.tsx";

export function Bundles({ agent, moments }: { agent: Agent; moments: Moment[] }): VNode {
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
            <Bundle
              key={bundle.digest}
              agent={agent}
              bundle={bundle}
              mayStart={!agent.rollout && isEligible(bundle, moments)}
            />
          ))}
        </ul>
      )}
      {more}
    </Card>
  );
}

/** A bundle that was rolled back may return, if it has passed since. */
function isEligible({ version, state }: BundleStatus, moments: Moment[]): boolean {
  return (
    state === "passed" ||
    (state === "rolled back" && moments.find((moment) => moment.version === version)?.decision === "pass")
  );
}

function Bundle({ agent, bundle, mayStart }: { agent: Agent; bundle: BundleStatus; mayStart: boolean }): VNode {
  const [{ active }, { version, state, verdict }] = [agent, bundle];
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
