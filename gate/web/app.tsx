import type { ComponentType, VNode } from "preact";
import { useErrorBoundary, useState } from "preact/hooks";
import { exec, useLocation } from "preact-iso/router";
import { quote } from "../../registry/wording.ts";
import { Acting } from "./acting.tsx";
import { AgentPage } from "./agent/page.tsx";
import { savedToken, saveToken } from "./api.ts";
import { type Resource, useData } from "./data.ts";
import { type Agent, countWaiting, Fleet, mayRelease, useFleet } from "./fleet.ts";
import { AgentsPage } from "./pages/agents.tsx";
import { BundlePage } from "./pages/bundle.tsx";
import { DiffPage } from "./pages/diff.tsx";
import { ModelsPage } from "./pages/models.tsx";
import { QueuePage } from "./pages/queue.tsx";
import { RunPage } from "./pages/run.tsx";
import { SignIn } from "./pages/sign-in.tsx";
import { type AgentProps, Page } from "./parts/page.tsx";
import { Empty, Failure, Loading, Notice } from "./parts/states.tsx";
import { CasePage } from "./verdict/case.tsx";
import { VerdictPage } from "./verdict/page.tsx";

const POLL_MS = 1500;
const AGENT_PAGES: Record<string, ComponentType<AgentProps>> = {
  "/agents/:agent": AgentPage,
  "/agents/:agent/verdicts/:id": VerdictPage,
  "/agents/:agent/verdicts/:id/case": CasePage,
  "/agents/:agent/bundles/:id": BundlePage,
  "/agents/:agent/runs/:id": RunPage,
  "/agents/:agent/diff": DiffPage,
  "/agents/:agent/models": ModelsPage,
};

export function App(): VNode {
  const [token, setToken] = useState(savedToken);
  const changeToken = (next: string | null): void => {
    saveToken(next);
    setToken(next);
  };
  // The key drops all that the last token was shown.
  return <Session key={token ?? ""} hasToken={token !== null} onToken={changeToken} />;
}

function Session({ hasToken, onToken }: { hasToken: boolean; onToken(token: string | null): void }): VNode {
  const fleet = useData<{ agents: Agent[] }>("/agents", { everyMs: POLL_MS });
  const [wantsSignIn, setWantsSignIn] = useState(false);
  const isShutOut = fleet.error?.status === 401 || fleet.error?.status === 403;
  const agents = isShutOut ? undefined : fleet.data?.agents;
  let page = fleet.error ? <Failure error={fleet.error} retry={fleet.reload} /> : <Loading />;
  if (agents) page = <Routes />;
  if (isShutOut || wantsSignIn) {
    const cancel = isShutOut ? undefined : () => setWantsSignIn(false);
    page = <SignIn wasRefused={isShutOut && hasToken} onToken={onToken} onCancel={cancel} />;
  }
  return (
    <Fleet.Provider value={agents ?? []}>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <TopBar>
        {(agents || hasToken) && (
          <button type="button" class="quiet" onClick={() => (hasToken ? onToken(null) : setWantsSignIn(true))}>
            {hasToken ? "Sign out" : "Sign in"}
          </button>
        )}
      </TopBar>
      <main id="main" tabIndex={-1}>
        {agents && <Staleness {...fleet} />}
        <Acting onDone={fleet.reload}>{page}</Acting>
      </main>
    </Fleet.Provider>
  );
}

function TopBar({ children }: { children: VNode | false }): VNode {
  const [agents, { path }] = [useFleet(), useLocation()];
  const [waiting, [first]] = [countWaiting(agents), agents];
  return (
    <header class="top">
      <a class="brand" href="/">
        gate
      </a>
      <nav aria-label="Main">
        <a href="/" aria-current={path === "/" && "page"}>
          Agents
        </a>
        <a href="/queue" aria-current={path === "/queue" && "page"}>
          Queue {waiting > 0 && <span class="count">{waiting}</span>}
        </a>
      </nav>
      <span class="who">{first && `${first.caller.name}${agents.some(mayRelease) ? "" : " (view only)"}`}</span>
      {children}
    </header>
  );
}

function Staleness({ error, readAt }: Resource<unknown>): VNode | null {
  if (!error) return null;
  return (
    <Notice tone="bad" title="This page is out of date." alert>
      {error.message} It shows what was true at {readAt?.toLocaleTimeString()}, and keeps trying.
    </Notice>
  );
}

function Routes(): VNode {
  const { path } = useLocation();
  return <Route key={path} address={path} />;
}

function Route({ address }: { address: string }): VNode {
  const agents = useFleet();
  const [crash] = useErrorBoundary(console.error);
  if (crash) return <Missing title="This page could not be shown">{String(crash)}</Missing>;
  if (address === "/") return <AgentsPage />;
  if (address === "/queue") return <QueuePage />;
  for (const [pattern, Component] of Object.entries(AGENT_PAGES)) {
    const params = exec(address, pattern)?.params;
    if (!params) continue;
    const agent = agents.find((one) => one.agent === params.agent);
    if (agent) return <Component agent={agent} id={params.id ?? ""} />;
    const problem = `This gateway does not serve ${quote(params.agent ?? "")}, or your token is for another agent.`;
    return <Missing title="No such agent">{problem}</Missing>;
  }
  return <Missing title="No such page">The address may be mistyped.</Missing>;
}

function Missing({ title, children }: { title: string; children: string }): VNode {
  return (
    <Page title={title}>
      <Empty title={children}>
        <a href="/">See all agents</a>
      </Empty>
    </Page>
  );
}
