import type { VNode } from "preact";
import type { Breakdown } from "../../../evals/case-index.ts";
import { abbreviate, count, visible } from "../../../registry/wording.ts";
import type { ShownVerdict, ShowResult } from "../../operations/show.ts";
import { casesRun } from "../../reports/phrases.ts";
import { StartButton } from "../agent/controls.tsx";
import { type Resource, useData } from "../data.ts";
import type { Agent } from "../fleet.ts";
import { at } from "../links.ts";
import { toneOf } from "../parts/badge.tsx";
import { type AgentProps, Page } from "../parts/page.tsx";
import { Empty, Loaded, Notice } from "../parts/states.tsx";
import { When } from "../parts/text.tsx";
import { Cases } from "./cases.tsx";
import { Overall, Slices } from "./figures.tsx";

export function VerdictPage({ agent, id }: AgentProps): VNode {
  const shown = useData<ShowResult>(at(agent, ["show", id]));
  // Asked for at once, so that the gateway is reading the cases while the rest is drawn.
  const breakdown = useData<Breakdown>(at(agent, ["verdicts", id, "breakdown"]));
  const verdict = shown.data?.kind === "verdict" ? shown.data : undefined;
  return (
    <Page
      title={verdict ? `Verdict on ${verdict.candidate.version}` : "Verdict"}
      agent={agent}
      subtitle={verdict && describe(verdict)}
      actions={verdict && <Actions agent={agent} verdict={verdict} />}
    >
      <Loaded from={shown}>
        {() =>
          verdict ? (
            <Report agent={agent} verdict={verdict} breakdown={breakdown} />
          ) : (
            <Empty title={`${id} is not a verdict.`} />
          )
        }
      </Loaded>
    </Page>
  );
}

interface VerdictProps {
  agent: Agent;
  verdict: ShownVerdict;
}

function describe({ id, baseline, candidate, cases, repeats, partial }: ShownVerdict): string {
  const arms = [candidate, baseline].flatMap((arm) => (arm ? `${arm.version} (${arm.source})` : []));
  const size = casesRun({ cases, partial });
  return [arms.join(" against "), size, count(repeats, "repeat"), abbreviate(id)].join(" · ");
}

function Actions({ agent, verdict: { id, baseline, candidate } }: VerdictProps): VNode {
  const mayStart = !agent.rollout && agent.bundles.some(({ verdict, state }) => verdict === id && state === "passed");
  return (
    <>
      {baseline && (
        <a class="button" href={at(agent, ["diff"], { from: baseline.version, to: candidate.version })}>
          What changed
        </a>
      )}
      {mayStart && <StartButton agent={agent} version={candidate.version} primary />}
    </>
  );
}

function Report({ agent, verdict, breakdown }: VerdictProps & { breakdown: Resource<Breakdown> }): VNode {
  return (
    <>
      <Currency agent={agent} verdict={verdict} />
      <section class={`decision ${toneOf(verdict.verdict)}`} aria-label="Decision and reasons">
        <h2>{verdict.verdict}</h2>
        <ul>
          {verdict.reasons.map(({ code, message }) => (
            <li key={message}>
              {visible(message)} <code>{code}</code>
            </li>
          ))}
        </ul>
      </section>
      {verdict.notes.map((note) => (
        <Notice key={note} tone="plain" title="Note.">
          {visible(note)}
        </Notice>
      ))}
      <Overall verdict={verdict} />
      <Cases agent={agent} verdict={verdict} counts={breakdown.data?.counts} />
      <Slices verdict={verdict} breakdown={breakdown} />
    </>
  );
}

/** An old pass still says "pass", so the page has to say when it no longer stands for a release. */
function Currency({ agent, verdict: { id, candidate, expiresAt, partial } }: VerdictProps): VNode | null {
  const bundle = agent.bundles.find(({ digest }) => digest === candidate.digest);
  const notice = (title: string, why: VNode | string): VNode => (
    <Notice tone="warn" title={title}>
      {why}
    </Notice>
  );
  if (bundle?.state === "rolled back")
    return notice(`${candidate.version} has been rolled back.`, <a href={at(agent)}>The ledger says why.</a>);
  if (expiresAt && Date.parse(expiresAt) <= Date.now())
    return notice(
      "This verdict has expired.",
      <>
        It stopped counting <When iso={expiresAt} />.
      </>,
    );
  if (partial?.cause === "subset") return notice("This is a run on a subset.", "It is no evidence for a promotion.");
  if (bundle?.verdict === id) return null;
  return notice(
    "This verdict is history.",
    `It is not the newest on ${candidate.version} against the bundle that is active now.`,
  );
}
