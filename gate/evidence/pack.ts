import { basename } from "node:path";
import * as z from "zod";
import type { CaseDetail } from "../../evals/record.ts";
import { mean } from "../../evals/stats/paired.ts";
import type { ShownTrial, StoredVerdict } from "../../evals/stored-verdict.ts";
import { readVerdict, storedTrials } from "../../evals/stored-verdict.ts";
import type { Suite } from "../../evals/suite/suite.ts";
import { type Registered, sourceOf } from "../../registry/bundle.ts";
import type { Entry } from "../../registry/ledger.ts";
import { abbreviate } from "../../registry/wording.ts";
import { safeJson } from "../reports/json-text.ts";
import type { Workspace } from "../workspace.ts";
import { Risk } from "./config.ts";
import { WITHHELD } from "./field.ts";
import { approvalsOf, stageResults } from "./live.ts";
import { describeOperation } from "./operation.ts";
import { type PackedVerdict, packVerdict } from "./packed-verdict.ts";
import { readinessPage, suitePage } from "./pages.ts";
import { type Readiness, reviewReadiness } from "./readiness.ts";
import { all, keys, type Redactor } from "./redactor.ts";
import { APPROVAL, BUNDLE, ENTRY, REGRESSION, STAGE, TRACE } from "./shapes.ts";
import { standingOf } from "./standing.ts";
import { pinnedRows, suiteFacts } from "./suite-facts.ts";

export interface Packing {
  workspace: Workspace;
  registered: Registered;
  suite: Suite;
  entries: readonly Entry[];
  redactor: Redactor;
}

interface Decisive {
  stored: StoredVerdict;
  packed: PackedVerdict;
}

const RISK = keys({ ...all("statement", "risk", "accepted"), labels: "name" });

function verdictFile(id: string): string {
  return `verdicts/${abbreviate(id)}.json`;
}

function json(value: unknown): string {
  return safeJson(value, 2);
}

/** The files of a pack, all but its envelope. */
export async function assemblePack(
  packing: Packing,
): Promise<{ files: Map<string, string | Buffer>; review: Readiness; verdict: string | undefined }> {
  const { workspace, registered, suite, entries, redactor } = packing;
  const { digest, version, bundle } = registered;
  const agent = redactor.name(workspace.agent, "agent", "setting");
  const standing = await standingOf(workspace, entries, registered, suite);
  const files = new Map<string, string | Buffer>();
  const decisive = await addVerdicts(packing, standing.verdict, files);
  const stages = await stageResults(workspace, entries, digest);
  const { approvals, inDoubt } = await approvalsOf(workspace, entries, digest);
  const regressions = await regressionsOf(packing, decisive);
  const review = reviewReadiness({
    ...standing,
    verdict: decisive?.packed,
    stages,
    inDoubt,
    risks: z.array(Risk).parse(redactor.apply(workspace.project.evidence.risks, RISK, "risks")),
    failingRegressions: regressions.filter(({ score }) => score !== null && score < 1).length,
    isLoosened: Boolean(decisive?.stored.record.loosened?.length),
    operation: describeOperation({ ...standing, bundle, name: (text) => redactor.name(text, "readiness") }),
  });

  const code = Object.entries(bundle.code).map(([path, content]) => ({ file: basename(path), digest: content }));
  const excerpt = entries.filter(({ event }) => event.bundle === digest || ("to" in event && event.to === digest));
  files.set("readiness.md", readinessPage(`${agent} ${version}`, review, stages));
  files.set("readiness.json", json(review));
  files.set(
    "bundle.json",
    json(redactor.apply({ version, digest, source: sourceOf(bundle), ...bundle, code }, BUNDLE, "bundle")),
  );
  files.set("suite.md", suitePage(agent, suiteFacts(suite, regressions.length, redactor)));
  files.set("stages.json", json(redactor.apply(stages, STAGE, "stages")));
  files.set("approvals.json", json(redactor.apply(approvals, APPROVAL, "approvals")));
  files.set("ledger.json", json(redactor.apply(excerpt, ENTRY, "ledger")));
  files.set("regressions.json", json(regressions));
  files.set("traces.jsonl", decisive ? await tracesOf(packing, decisive) : "");
  files.set("redaction.json", json(redactor.report));
  return { files, review, verdict: standing.verdict };
}

/** Every verdict on the bundle goes in, so that a pack cannot show only the one that passed. */
async function addVerdicts(
  { workspace, registered, entries, redactor }: Packing,
  decisiveId: string | undefined,
  files: Map<string, string | Buffer>,
): Promise<Decisive | undefined> {
  let decisive: Decisive | undefined;
  for (const { event, at } of entries) {
    if (event.type !== "evaluated" || event.bundle !== registered.digest) continue;
    const stored = await readVerdict(workspace.store, event.verdict, at);
    const packed = packVerdict(stored, redactor);
    files.set(verdictFile(stored.id), safeJson(packed));
    if (stored.id === decisiveId) decisive = { stored, packed };
  }
  return decisive;
}

function packedIds({ stored, packed }: Decisive): Map<string, string | undefined> {
  return new Map(stored.details.map(({ id }, index) => [id, packed.scores[index]?.id]));
}

async function tracesOf({ workspace, redactor }: Packing, decisive: Decisive): Promise<Buffer> {
  const ids = packedIds(decisive);
  const lineOf = ({ item, trial }: { item: CaseDetail; trial: ShownTrial }): string => {
    // A tool that was refused may be one that the model made up, and then its name is the model's text.
    for (const step of trial.trace?.steps ?? [])
      if (step.kind === "tool" && step.defect === "invented-tool") step.tool = WITHHELD.slice(1, -1);
    return safeJson(Object.assign({ case: ids.get(item.id) }, redactor.apply(trial, TRACE, "traces")));
  };
  // As one string, a large suite's would be over the longest that V8 allows.
  const parts: Buffer[] = [];
  for await (const batch of storedTrials(workspace.store, decisive.stored, decisive.stored.details))
    parts.push(Buffer.from(batch.map(lineOf).join("")));
  return Buffer.concat(parts);
}

async function regressionsOf(
  { workspace, suite, redactor }: Packing,
  decisive: Decisive | undefined,
): Promise<{ id: string | null; score: number | null }[]> {
  const ids = decisive && packedIds(decisive);
  const trials = new Map(decisive?.stored.details.map(({ id, candidate }) => [id, candidate.trials]));
  return (await pinnedRows(workspace, suite)).map(({ item, ...row }) => {
    const score = mean((item && trials.get(item.id))?.flatMap((trial) => trial.score ?? []) ?? []) ?? null;
    const rest = redactor.apply({ ...row, class: item?.class }, REGRESSION, "regressions");
    return { id: (item && ids?.get(item.id)) ?? null, score, ...Object(rest) };
  });
}
