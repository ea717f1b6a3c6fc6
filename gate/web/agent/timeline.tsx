import type { VNode } from "preact";
import { visible } from "../../../registry/wording.ts";
import type { Moment } from "../../operations/timeline.ts";
import type { Agent } from "../fleet.ts";
import { at, verdictLink } from "../links.ts";
import { Badge, toneOf } from "../parts/badge.tsx";
import { Empty, type Tone } from "../parts/states.tsx";
import { useSome, When } from "../parts/text.tsx";

export function Moments({ agent, moments }: { agent: Agent; moments: Moment[] }): VNode {
  const [shown, more] = useSome(moments, 10, "event");
  if (shown.length === 0)
    return <Empty title="Nothing has happened yet.">Every change is recorded here, with who made it.</Empty>;
  return (
    <>
      <ol class="timeline">
        {shown.map((moment) => (
          <li key={moment.generation} class={toneFor(moment)}>
            <p>
              <strong>{moment.actor}</strong> {visible(moment.text)} {moment.override && <Badge>override</Badge>}
              {moment.unproven && <Badge>unproven</Badge>}
            </p>
            <p class="muted small">
              #{moment.generation} · <When iso={moment.at} />
              {moment.verdict && (
                <>
                  {" "}
                  · <a href={verdictLink(agent, moment.verdict)}>See the verdict</a>
                </>
              )}
              {moment.beginsPhase && (
                <>
                  {" · "}
                  <a href={at(agent, [], { stage: moment.generation })} onClick={() => scrollTo(0, 0)}>
                    See the traffic that followed
                  </a>
                </>
              )}
            </p>
          </li>
        ))}
      </ol>
      {more}
    </>
  );
}

function toneFor({ type, decision, override, unproven }: Moment): Tone {
  if (override || type === "rolledBack") return "bad";
  if (unproven || type === "signOffAsked") return "warn";
  if (decision) return toneOf(decision);
  if (type === "rolloutStarted" || type === "advanced") return "trial";
  return type === "activated" ? "good" : "plain";
}
