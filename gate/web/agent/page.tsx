import type { VNode } from "preact";
import { useLocation } from "preact-iso/router";
import { count, visible } from "../../../registry/wording.ts";
import type { PhaseEvidence, Timeline } from "../../operations/timeline.ts";
import { useData } from "../data.ts";
import { type Agent, mayRelease } from "../fleet.ts";
import { at } from "../links.ts";
import { type AgentProps, Card, Page } from "../parts/page.tsx";
import { Empty, Loaded, Notice } from "../parts/states.tsx";
import { When } from "../parts/text.tsx";
import { Bundles } from "./bundles.tsx";
import { Controls } from "./controls.tsx";
import { Evidence } from "./evidence.tsx";
import { Pipeline, Readiness, Split } from "./rollout.tsx";
import { Moments } from "./timeline.tsx";

export function AgentPage({ agent }: AgentProps): VNode {
  const { generation, gateways, actions } = agent;
  const history = useData<Timeline>(at(agent, ["timeline"]), { generation });
  const access = mayRelease(agent) ? "" : " · your token can only view";
  return (
    <Page
      title={agent.agent}
      agent={agent}
      subtitle={`Generation ${generation} · ${count(gateways.length, "gateway")}${access}`}
      actions={<Controls agent={agent} history={history.data} />}
    >
      <LastRollback history={history.data} />
      {actions.length > 0 && (
        <Notice tone="warn" title={`${count(actions.length, "action waits", "actions wait")} for a person.`}>
          <a href="/queue">Open the queue</a>
        </Notice>
      )}
      <Live agent={agent} />
      <PhaseCard agent={agent} history={history.data} />
      <div class="columns uneven">
        <Bundles agent={agent} moments={history.data?.moments ?? []} />
        <Card title="Ledger" aside="newest first">
          <Loaded from={history}>{({ moments }) => <Moments agent={agent} moments={moments} />}</Loaded>
        </Card>
      </div>
    </Page>
  );
}

/** What the person who was paged needs first. It stays until something else changes what is live. */
function LastRollback({ history }: { history: Timeline | undefined }): VNode | null {
  const last = history?.moments.find(({ type }) => type !== "registered" && type !== "evaluated");
  if (last?.type !== "rolledBack") return null;
  return (
    <Notice tone="bad" title={`${last.version} was rolled back.`}>
      {visible(last.reason ?? "No reason was given.")}{" "}
      <span class="muted">
        By {last.actor}, <When iso={last.at} />.
      </span>
    </Notice>
  );
}

function Live({ agent }: { agent: Agent }): VNode {
  const { active, activeSince, rollout } = agent;
  if (!active || !activeSince) {
    return (
      <Empty title="Nothing is live yet.">
        <code>gate adopt &lt;bundle&gt;</code> records the version that is already in production.
      </Empty>
    );
  }
  if (!rollout) {
    return (
      <Card
        title={`${active.version} is live, and nothing is rolling out`}
        aside={
          <>
            activated <When iso={activeSince} />
          </>
        }
      >
        <Split agent={agent} />
      </Card>
    );
  }
  return (
    <Card
      title={`${rollout.version} is rolling out`}
      aside={
        <>
          this step began <When iso={rollout.since} />
        </>
      }
    >
      <Pipeline rollout={rollout} />
      <Split agent={agent} />
      <Readiness rollout={rollout} />
    </Card>
  );
}

/** The stage that the address names, or the one being judged, or else the last one that was. */
function PhaseCard({ agent, history }: { agent: Agent; history: Timeline | undefined }): VNode | null {
  const { active, rollout, watch } = agent;
  const asked = useLocation().query.stage;
  const newest = history?.moments.find(({ beginsPhase }) => beginsPhase)?.generation;
  if (asked && Number(asked) !== newest) return <PastPhase agent={agent} generation={asked} isChosen />;
  if (rollout) {
    return (
      <Card title={`Evidence from ${rollout.steps[rollout.step]}`} aside="live">
        <Evidence
          evidence={rollout.evidence}
          control={`${active?.version}, active`}
          candidate={`${rollout.version}, ${rollout.stage}`}
          isLive
        />
      </Card>
    );
  }
  if (watch && active) {
    return (
      <Card
        title={`${active.version} is being watched`}
        aside={
          <>
            the watch ends <When iso={watch.until} />
          </>
        }
      >
        <Evidence evidence={watch.evidence} candidate={active.version} isLive />
      </Card>
    );
  }
  return newest ? <PastPhase agent={agent} generation={String(newest)} /> : null;
}

function PastPhase({ agent, generation, isChosen }: { agent: Agent; generation: string; isChosen?: boolean }): VNode {
  const back = isChosen && (
    <>
      {" "}
      · <a href={at(agent)}>Back to the newest</a>
    </>
  );
  return (
    <Loaded from={useData<PhaseEvidence>(at(agent, ["evidence", generation]))}>
      {({ version, stage, step, since, evidence }) => (
        <Card
          title={`Past evidence: ${version} ${stage === "watch" ? "after it was activated" : `in ${step}`}`}
          aside={
            <>
              began <When iso={since} />
              {back}
            </>
          }
        >
          <Evidence evidence={evidence} control={stage === "watch" ? undefined : "Baseline"} candidate={version} />
        </Card>
      )}
    </Loaded>
  );
}
