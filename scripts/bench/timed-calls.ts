// What `bench:commands` times, in order. A time counts only if the call ends as is written here.
import type { Workspace } from "../../gate/workspace.ts";
import { AGENT } from "./load.ts";
import { addTraffic, dropSummary, restartRollout } from "./stocked-store.ts";

interface Timed {
  /** Puts the store in the state that the call needs. It is not timed. */
  before?(site: Workspace): Promise<void>;
}

export interface TimedCommand extends Timed {
  /** The words after `gate`. A `#` is the number of the run, for names that must be new. */
  line: string;
  note?: string;
  exit?: number;
  /** For what cannot be done twice. */
  once?: true;
  /** On the large store. */
  targetSeconds?: number;
}

export interface TimedRequest extends Timed {
  /** As /openapi.json names it. */
  path: string;
  query?: string;
  /** A request with a body is a POST. */
  body?: object;
  status?: number;
}

export const WITHOUT_GATEWAY: TimedCommand[] = [
  { line: "--help" },
  { line: "init new-#" },
  { line: "demo" },
  { line: "models pull weights-#.gguf", note: "64 MB" },
  { line: "models list" },
  { line: "models verify weights-0.gguf" },
  { line: "import promptfoo promptfooconfig.yaml --out imported-#" },
  { line: "status", note: "no summary", before: dropSummary, targetSeconds: 0.5 },
  { line: "promote v2", note: "waits", exit: 3 },
  { line: "status", note: "summary out of date", before: (site) => addTraffic(site, 10), targetSeconds: 0.5 },
  { line: "status --recount" },
  { line: "log" },
  { line: "register candidate.yaml" },
  { line: "adopt v1" },
  { line: "show v2" },
  { line: "show v2 --case 5" },
  { line: "diff v1 v2" },
  { line: "evaluate v2", note: "trials stored" },
  { line: "evaluate v2 --dry-run" },
  { line: "report v2 --junit r.xml --markdown r.md --html r.html", targetSeconds: 2 },
  { line: "export v2 --role candidate --out trials-#.jsonl" },
  { line: "compare trials-0.jsonl trials-0.jsonl" },
  { line: "calibrate labels.json --predicted predicted" },
  { line: "pin v2 --case 3 --to pinned-#.jsonl" },
  { line: "review pinned-0.jsonl" },
  { line: "generate plan.yaml --to drafts-#.jsonl", note: "100 drafts" },
  { line: "evidence v2 --out pack-#" },
  { line: "verify pack-0 --key .gate/evidence.pub" },
  { line: "verify" },
  { line: "token create app-# --role run" },
  { line: "token list" },
  { line: "token revoke app-0", once: true },
  { line: "store prune" },
  { line: "store backup backup-#.db" },
  { line: "store copy --from backup-0.db --to copy-#.db" },
  { line: "run ticket=Ticket --key someone" },
  { line: "replay requests.json", note: "100 requests" },
];

export const WITH_GATEWAY: TimedCommand[] = [{ line: "status", note: "gateway running", targetSeconds: 0.5 }];

export const ROLLBACK: TimedCommand = {
  line: "rollback",
  note: "gateway running",
  before: restartRollout,
  targetSeconds: 0.5,
};

/** These end the rollout or add trials, so they come last. */
export const AFTERWARDS: TimedCommand[] = [
  { line: "reject v2", note: "a sign-off", before: restartRollout },
  { line: "approve v2", note: "a sign-off", before: restartRollout, once: true },
  { line: "models compare v2 other.yaml", note: "one model to run", once: true },
];

const AT = "/v1/agents/{agent}";
const TICKET = "Ticket 0";
const CHAT = { model: AGENT, max_tokens: 100, messages: [{ role: "user", content: TICKET }] };
const FLAG = { context: { targetingKey: "someone" } };

/** `run` is a run that the gateway made, and `digest` the bundle that served it. */
export function requestsFor({ run, digest }: { run: string; digest: string }): TimedRequest[] {
  const reported = { agent: AGENT, key: "someone", digest, output: TICKET, latencyMs: 1 };
  return [
    ...["/", "/healthz", "/openapi.json", "/metrics", "/v1/agents"].map((path) => ({ path })),
    ...["status", "log", "show/{ref}", "diff/{from}/{to}"].map((name) => ({ path: `${AT}/${name}` })),
    { path: `${AT}/show/{ref}`, query: "?case=5" },
    ...["timeline", "standings", "evidence/{generation}"].map((name) => ({ path: `${AT}/${name}` })),
    ...["cases", "breakdown"].map((name) => ({ path: `${AT}/verdicts/{id}/${name}` })),
    { path: `${AT}/resolve`, query: "?key=someone" },
    { path: `${AT}/runs`, body: { input: { ticket: TICKET }, key: "someone" } },
    { path: `${AT}/runs/{id}`, status: 404 },
    { path: "/v1/chat/completions", body: CHAT },
    { path: "/v1/messages", body: CHAT },
    { path: "/v1/observations", body: reported },
    { path: "/v1/feedback", body: { id: run, good: true } },
    { path: "/ofrep/v1/evaluate/flags", body: FLAG },
    { path: "/ofrep/v1/evaluate/flags/{agent}", body: FLAG },
    { path: `${AT}/promote`, body: { ref: "v2" }, status: 202 },
    { path: `${AT}/approve`, body: { id: "v1" }, status: 409 },
    { path: `${AT}/reject`, body: { id: "v1", reason: "benchmark" }, status: 409 },
  ];
}

export const ROLLBACK_REQUEST: TimedRequest = { path: `${AT}/rollback`, body: {}, before: restartRollout };
