import type { VNode } from "preact";
import { useLocation } from "preact-iso/router";
import { visible } from "../../../registry/wording.ts";
import type { Change, DiffResult } from "../../operations/diff.ts";
import { useData } from "../data.ts";
import type { Agent } from "../fleet.ts";
import { at } from "../links.ts";
import { linesChanged, Patch } from "../parts/differences.tsx";
import { type AgentProps, Card, Page } from "../parts/page.tsx";
import { Empty, Loaded } from "../parts/states.tsx";

export function DiffPage({ agent }: AgentProps): VNode {
  const { query, route } = useLocation();
  const versions = agent.bundles.map(({ version }) => version);
  const from = query.from ?? agent.active?.version ?? versions.at(-1);
  const to = query.to ?? agent.rollout?.version ?? versions.find((version) => version !== from);
  if (!from || !to) {
    return (
      <Page title="Diff bundles" agent={agent}>
        <Empty title="There are not two bundles to compare yet.">
          <code>gate register &lt;file&gt;</code> adds one.
        </Empty>
      </Page>
    );
  }
  const picker = (label: string, side: "from" | "to", value: string): VNode => (
    <label class="inline">
      {label}
      <select
        value={value}
        onChange={(event) => route(at(agent, ["diff"], { from, to, [side]: event.currentTarget.value }))}
      >
        {!versions.includes(value) && <option>{value}</option>}
        {agent.bundles.map(({ version, state }) => (
          <option key={version} value={version}>
            {version} ({state})
          </option>
        ))}
      </select>
    </label>
  );
  return (
    <Page
      title="Diff bundles"
      subtitle={`All that decides behaviour and differs between ${from} and ${to}.`}
      agent={agent}
      actions={[picker("From", "from", from), picker("To", "to", to)]}
    >
      <Changes agent={agent} from={from} to={to} />
    </Page>
  );
}

function Changes({ agent, from, to }: { agent: Agent; from: string; to: string }): VNode {
  return (
    <Loaded from={useData<DiffResult>(at(agent, ["diff", from, to]))}>
      {({ changes }) =>
        changes.length === 0 ? (
          <Empty title="Nothing differs.">Choose two different bundles.</Empty>
        ) : (
          changes.map((change) => (
            <Card key={change.path} title={visible(change.path)} aside={kindOf(change)}>
              <Patch lines={change.patch ?? linesChanged(textOf(change.before), textOf(change.after))} />
            </Card>
          ))
        )
      }
    </Loaded>
  );
}

function kindOf({ before, after }: Change): string {
  return before === null ? "added" : after === null ? "removed" : "changed";
}

function textOf(value: unknown): string {
  return value === null ? "" : `${JSON.stringify(value, null, 2)}\n`;
}
