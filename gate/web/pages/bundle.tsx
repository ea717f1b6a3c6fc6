import type { VNode } from "preact";
import { abbreviate } from "../../../registry/wording.ts";
import type { ShowResult } from "../../operations/show.ts";
import { useData } from "../data.ts";
import type { Agent } from "../fleet.ts";
import { at, verdictLink } from "../links.ts";
import { Badge } from "../parts/badge.tsx";
import { type AgentProps, Card, Facts, Page } from "../parts/page.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Verbatim } from "../parts/text.tsx";

export function BundlePage({ agent, id }: AgentProps): VNode {
  const bundle = useData<ShowResult>(at(agent, ["show", id]), { generation: agent.generation });
  return (
    <Page title={`Bundle ${id}`} agent={agent}>
      <Loaded from={bundle}>
        {(shown) =>
          shown.kind === "bundle" ? (
            <Contents agent={agent} shown={shown} />
          ) : (
            <Empty title={`${id} is not a bundle.`} />
          )
        }
      </Loaded>
    </Page>
  );
}

function Contents({ agent, shown }: { agent: Agent; shown: Extract<ShowResult, { kind: "bundle" }> }): VNode {
  const { version, digest, state, lastVerdict: verdict } = shown;
  const { active } = agent;
  const settings = Object.entries(shown.bundle).filter(
    ([, value]) => !["{}", "[]", '""'].includes(JSON.stringify(value)),
  );
  const diff = active && active.digest !== digest && (
    <a href={at(agent, ["diff"], { from: active.version, to: version })}>Diff against {active.version}</a>
  );
  return (
    <>
      <Card title="Standing" aside={diff}>
        <Facts
          facts={[
            ["State", <Badge key="state">{state}</Badge>],
            ["Digest", abbreviate(digest)],
            [
              "Newest verdict",
              verdict ? <a href={verdictLink(agent, verdict.id)}>{verdict.verdict}</a> : "None",
              verdict ? (
                verdict.baseline && `against ${verdict.baseline.version}`
              ) : (
                <code>gate evaluate {version}</code>
              ),
            ],
          ]}
        />
      </Card>
      <Card title="Settings">
        <dl class="settings">
          {settings.map(([key, value]) => (
            <div key={key}>
              <dt>{key}</dt>
              <dd>
                <Verbatim value={value} />
              </dd>
            </div>
          ))}
        </dl>
      </Card>
    </>
  );
}
