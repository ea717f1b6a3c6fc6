import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useLocation } from "preact-iso/router";
import type { ShownTrial } from "../../../evals/stored-verdict.ts";
import { visible } from "../../../registry/wording.ts";
import type { ShowResult } from "../../operations/show.ts";
import { resultOf } from "../../reports/phrases.ts";
import { useData } from "../data.ts";
import { at, verdictLink } from "../links.ts";
import { Badge } from "../parts/badge.tsx";
import { Marked, type Words, wordsChanged } from "../parts/differences.tsx";
import { type AgentProps, Card, Page } from "../parts/page.tsx";
import { Empty, Loaded, Notice } from "../parts/states.tsx";
import { Verbatim } from "../parts/text.tsx";
import { TraceSteps } from "../parts/trace.tsx";

export function CasePage({ agent, id }: AgentProps): VNode {
  const name = useLocation().query.id ?? "";
  const shown = useData<ShowResult>(at(agent, ["show", id], { case: name }));
  const { data: verdict } = useData<ShowResult>(at(agent, ["show", id]));
  const item = shown.data?.kind === "case" ? shown.data : undefined;
  const input = verdict?.kind === "verdict" ? verdict.broken.find((one) => one.id === name)?.input : undefined;
  return (
    <Page
      title={`Case ${visible(name)}`}
      subtitle={item?.class && `Class ${visible(item.class)}`}
      agent={agent}
      parent={{ title: "Verdict", href: verdictLink(agent, id) }}
    >
      {input && (
        <Card title="Input">
          <Verbatim value={input} />
        </Card>
      )}
      <Loaded from={shown}>
        {() => (item ? <Arms key={name} trials={item.trials} /> : <Empty title="The address names no case." />)}
      </Loaded>
    </Page>
  );
}

/** It opens on the pair that shows the most: a trial of the baseline that passed, and one of the candidate that did not. */
function Arms({ trials }: { trials: ShownTrial[] }): VNode {
  const before = trials.filter(({ role }) => role === "baseline");
  const after = trials.filter(({ role }) => role === "candidate");
  const [baseline, setBaseline] = useState(before.find(({ score }) => score === 1) ?? before[0]);
  const [candidate, setCandidate] = useState(after.find(({ score }) => score !== 1) ?? after[0]);
  const [was, is] = [baseline?.trace?.output, candidate?.trace?.output];
  const words = useMemo(() => (was && is ? wordsChanged(was, is) : undefined), [was, is]);
  return (
    <>
      {candidate && <Why trial={candidate} />}
      {baseline && <Why trial={baseline} />}
      {words && was === is && <Notice tone="plain" title="The two outputs are the same." />}
      <div class="columns">
        {baseline && <Arm trials={before} trial={baseline} choose={setBaseline} words={words} />}
        {candidate && <Arm trials={after} trial={candidate} choose={setCandidate} words={words} />}
      </div>
    </>
  );
}

interface ArmProps {
  trials: ShownTrial[];
  trial: ShownTrial;
  choose(trial: ShownTrial | undefined): void;
  words: Words | undefined;
}

function Arm({ trials, trial, choose, words }: ArmProps): VNode {
  const { role, version, trace } = trial;
  const picker = trials.length > 1 && (
    <select
      aria-label={`Trial of the ${role}`}
      value={trials.indexOf(trial)}
      onChange={(event) => choose(trials[event.currentTarget.selectedIndex])}
    >
      {trials.map((one, index) => (
        <option key={index} value={index}>
          {one.secondLook ? "Second look" : "Repeat"} {one.repeat + 1}: {resultOf(one)}
        </option>
      ))}
    </select>
  );
  return (
    <Card
      title={
        <>
          {role === "baseline" ? "Baseline" : "Candidate"} {version} <Badge>{resultOf(trial)}</Badge>
        </>
      }
      aside={picker}
    >
      {trace ? (
        <>
          <h3>{words ? "Output, with differences marked" : "Output"}</h3>
          {words ? (
            <Marked words={words} side={role === "baseline" ? "before" : "after"} />
          ) : trace.output ? (
            <Verbatim value={trace.output} />
          ) : (
            <p class="muted">There was none.</p>
          )}
          <h3>Trace</h3>
          <TraceSteps trace={trace} />
        </>
      ) : (
        <Empty title="No trace is stored.">The trial did not run, or it has expired and been replaced.</Empty>
      )}
    </Card>
  );
}

function Why({ trial: { role, score, why, labels = [] } }: { trial: ShownTrial }): VNode | null {
  if (!why) return null;
  const title = `The ${role} ${score === null ? "has no score" : "failed"}${labels.length > 0 ? ` (${labels.join(", ")})` : ""}:`;
  return (
    <Notice tone={score === null ? "warn" : "bad"} title={title}>
      {visible(why)}
    </Notice>
  );
}
