import type { ComponentChildren, VNode } from "preact";
import { useEffect, useId, useLayoutEffect, useRef } from "preact/hooks";
import { useLocation } from "preact-iso/router";
import type { Agent } from "../fleet.ts";
import { at } from "../links.ts";
import { Notice } from "./states.tsx";

export interface AgentProps {
  agent: Agent;
  /** The verdict, bundle or run in the address. */
  id: string;
}

interface PageProps {
  title: string;
  /** The agent that the page is about. */
  agent?: Agent;
  parent?: { title: string; href: string };
  subtitle?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, agent, parent, subtitle, actions, children }: PageProps): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = [...new Set([title, agent?.agent, "gate"])].filter(Boolean).join(" · ");
  }, [title, agent?.agent]);
  // No document loads between pages, so the browser does not move the reader to the new one by itself.
  useLayoutEffect(() => {
    scrollTo(0, 0);
    heading.current?.focus({ preventScroll: true });
  }, []);
  return (
    <>
      {agent && <AgentTabs agent={agent} />}
      <div class="page-head">
        <div>
          {parent && (
            <a class="back" href={parent.href}>
              ← {parent.title}
            </a>
          )}
          <h1 ref={heading} tabIndex={-1}>
            {title}
          </h1>
          {subtitle && <p class="muted">{subtitle}</p>}
        </div>
        {actions && <div class="buttons">{actions}</div>}
      </div>
      {agent && <Caveats agent={agent} />}
      {children}
    </>
  );
}

function AgentTabs({ agent }: { agent: Agent }): VNode {
  const { path } = useLocation();
  const tabs = [
    [agent.agent, at(agent)],
    ["Diff bundles", at(agent, ["diff"])],
    ["Compare models", at(agent, ["models"])],
  ];
  return (
    <nav class="tabs" aria-label={agent.agent}>
      {tabs.map(([name, href]) => (
        <a key={href} href={href} aria-current={path === href && "page"}>
          {name}
        </a>
      ))}
    </nav>
  );
}

/** What is live without evidence. It is on every page that shows the agent. */
export function Caveats({ agent: { active, override, unproven, rollout } }: { agent: Agent }): VNode {
  const lack = "left a stage on time and a sign-off, without the evidence.";
  return (
    <>
      {override && (
        <Notice tone="bad" title="Override.">
          {active?.version} is live without evidence, by {override.actor}: {override.reason}
        </Notice>
      )}
      {[unproven && active, rollout?.unproven && rollout].map(
        (bundle) =>
          bundle && (
            <Notice key={bundle.version} tone="warn" title="Unproven.">
              {bundle.version} {lack}
            </Notice>
          ),
      )}
    </>
  );
}

export function Card(props: {
  title: ComponentChildren;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <div class="card-head">
        <h2 id={id}>{props.title}</h2>
        {props.aside && <div class="aside">{props.aside}</div>}
      </div>
      {props.children}
    </section>
  );
}

export function Facts({
  facts,
}: {
  facts: [name: string, value: ComponentChildren, note?: ComponentChildren][];
}): VNode {
  return (
    <dl class="facts">
      {facts.map(([name, value, note]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd class="figure">{value}</dd>
          {note && <dd class="muted small">{note}</dd>}
        </div>
      ))}
    </dl>
  );
}
