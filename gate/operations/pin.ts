import { inputHash, inputReader } from "../../agent/input.ts";
import { readDetails } from "../../evals/details.ts";
import { addCases, type Proposal, proposedRow } from "../../evals/regressions/case-file.ts";
import { trialsOf } from "../../evals/stored-verdict.ts";
import type { Suite } from "../../evals/suite/suite.ts";
import { badInput } from "../../registry/errors.ts";
import { loadBundle } from "../../registry/versions.ts";
import { clip, quote, suggest } from "../../registry/wording.ts";
import { readRunRecord, runsOf } from "../../stages/journal.ts";
import { resolveRef } from "../refs.ts";
import { requireVerdict } from "../verdict-refs.ts";
import type { Workspace } from "../workspace.ts";
import { type CaseFile, describeFile, reviewCommand, targetPath } from "./proposals.ts";
import { withSuite } from "./suite.ts";

const KEPT_CHARS = 2000;

export interface PinOptions {
  /** A verdict's digest, or a bundle for its newest verdict. With `live`, a bundle whose requests alone are taken. */
  ref?: string | undefined;
  /** Takes the failed live requests whose text was kept. */
  live?: boolean | undefined;
  /** Only these cases, or these runs. */
  case?: string[] | undefined;
  /** Only failures with this label. */
  label?: string | undefined;
  /** The default is regressions.jsonl, beside gate.yaml. */
  to?: string | undefined;
}

export interface PinResult extends CaseFile {
  /** The ids of the new cases. */
  added: string[];
  /** Failures that the file had already. */
  already: number;
  /** Failed cases that have changed or left the suite since, and so cannot be pinned. */
  stale: string[];
  next: string;
}

interface Failure {
  /** The case, or the run. */
  name: string;
  labels: readonly string[];
  propose(): Promise<Proposal | undefined>;
}

/** Writes failures to a file in the repository, as cases that wait for review. */
export async function pin(workspace: Workspace, options: PinOptions): Promise<PinResult> {
  const { ref, live } = options;
  const path = targetPath(workspace, options.to, "regressions.jsonl");
  if (live) {
    const failures = await liveFailures(workspace, ref);
    if (failures.length === 0 && workspace.project.live.keepTextDays === 0) {
      throw badInput("usage", "The text of live requests is not kept, so none can be pinned. Set live.keepTextDays.");
    }
    return pinFailures(workspace, path, failures, options);
  }
  if (ref === undefined) throw badInput("usage", "Name a verdict or a bundle, or add --live.");
  return withSuite(workspace, async (suite) =>
    pinFailures(workspace, path, await trialFailures(workspace, suite, ref, options.label), options),
  );
}

async function pinFailures(
  workspace: Workspace,
  path: string,
  all: Failure[],
  options: PinOptions,
): Promise<PinResult> {
  const { case: names = [], label } = options;
  const failures = all.filter(({ labels }) => label === undefined || labels.includes(label));
  if (label !== undefined && failures.length === 0) {
    const advice = suggest(label, new Set(all.flatMap(({ labels }) => labels)));
    throw badInput("no_cases", `No failure has the label ${quote(label)}. ${advice}`);
  }
  const known = failures.map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw badInput("unknown_case", `${quote(unknown)} is not among the failures. ${suggest(unknown, known)}`);
  }
  const [proposals, stale]: [Proposal[], string[]] = [[], []];
  for (const { name, propose } of failures.filter(({ name }) => names.length === 0 || names.includes(name))) {
    const proposal = await propose();
    if (proposal) proposals.push(proposal);
    else stale.push(name);
  }
  const added = await addCases(
    workspace.files,
    path,
    proposals.map((proposal) => proposedRow("pin", proposal)),
  );
  const file = await describeFile(workspace, path);
  const next = proposals.length > 0 ? reviewCommand(file) : "gate status";
  return { ...file, added, already: proposals.length - added.length, stale, next };
}

async function trialFailures(workspace: Workspace, suite: Suite, ref: string, label?: string): Promise<Failure[]> {
  const { store } = workspace;
  const verdict = await requireVerdict(workspace, ref);
  const { version, digest } = verdict.record.candidate;
  const reader = inputReader((await loadBundle(store, { version, digest })).bundle);
  const byId = new Map(suite.cases.map((item) => [item.id, item]));
  return (await readDetails(store, verdict.record.details)).flatMap((detail): Failure[] => {
    const { id, candidate } = detail;
    const failed = [...candidate.trials, ...(candidate.secondLook ?? [])].filter(({ score }) => score === 0);
    const labels = [...new Set(failed.flatMap((trial) => trial.labels ?? []))];
    const propose = async (): Promise<Proposal | undefined> => {
      const own = (await trialsOf(store, verdict, detail)).filter(
        ({ role, score }) => role === "candidate" && score === 0,
      );
      const { trace, why } = own.find((trial) => label !== undefined && trial.labels?.includes(label)) ?? own[0] ?? {};
      const item = byId.get(id);
      const request = item && suite.requestOf(item);
      if (!request || !trace || inputHash(reader.read(request)) !== trace.inputHash) return undefined;
      const failure = { labels, why, output: trace.output && clip(trace.output, KEPT_CHARS) };
      const origin = { kind: "trial", verdict: verdict.id, bundle: digest, version, case: id, ...failure } as const;
      return { fields: request.fields, tags: [...item.tags, "pinned"], origin };
    };
    return failed.length > 0 ? [{ name: id, labels, propose }] : [];
  });
}

async function liveFailures(workspace: Workspace, ref: string | undefined): Promise<Failure[]> {
  const { store, agent, now } = workspace;
  const only = ref === undefined ? undefined : (await resolveRef(workspace, ref)).digest;
  return (await store.listDocuments(runsOf(agent), ["finished"], now().getTime())).flatMap((row): Failure[] => {
    const { input, failures, bundle, version, startedAt, trace } = readRunRecord(row);
    if (!input || !failures || (only ?? bundle) !== bundle) return [];
    const output = trace.output && clip(trace.output, KEPT_CHARS);
    const origin = { kind: "live", run: row.id, at: startedAt, bundle, version, ...failures, output } as const;
    const proposal = { fields: input.fields, tags: ["pinned", "live"], origin };
    return [{ name: row.id, labels: failures.labels, propose: async () => proposal }];
  });
}
