import type { VNode } from "preact";
import type { ShowResult } from "../../operations/show.ts";
import { useData } from "../data.ts";
import { at } from "../links.ts";
import { Badge } from "../parts/badge.tsx";
import { type AgentProps, Card, Page } from "../parts/page.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { When } from "../parts/text.tsx";
import { TraceSteps } from "../parts/trace.tsx";
import { Rulings } from "./queue.tsx";

const POLL_MS = 2000;

export function RunPage({ agent, id }: AgentProps): VNode {
  const run = useData<ShowResult>(at(agent, ["show", id]), { everyMs: POLL_MS });
  const action = agent.actions.find((one) => one.run === id);
  return (
    <Page
      title="A live run"
      subtitle={id}
      agent={agent}
      parent={{ title: "Queue", href: "/queue" }}
      actions={action && <Rulings agent={agent} action={action} />}
    >
      <Loaded from={run}>
        {(shown) =>
          shown.kind !== "run" ? (
            <Empty title={`${id} is not a run.`} />
          ) : (
            <Card
              title={
                <>
                  Trace of {shown.version} <Badge>{shown.state}</Badge>
                </>
              }
              aside={
                <>
                  started <When iso={shown.startedAt} />
                </>
              }
            >
              <TraceSteps trace={shown.trace} />
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
