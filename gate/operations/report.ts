import { evidenceOf } from "../../evals/record.ts";
import type { StoredVerdict } from "../../evals/stored-verdict.ts";
import { readVerdict } from "../../evals/stored-verdict.ts";
import type { Decision } from "../../registry/events.ts";
import { abbreviate } from "../../registry/wording.ts";
import { writeReports } from "../reports/files.ts";
import type { Report } from "../reports/report.ts";
import { namesFiles, type ReportFiles } from "../reports/wanted.ts";
import { requireVerdict } from "../verdict-refs.ts";
import type { Workspace } from "../workspace.ts";

export interface ReportResult {
  id: string;
  verdict: Decision;
  files: string[];
  next: string;
}

/** Writes reports of a stored verdict, or of a bundle's newest. With no file named, it writes card.html. */
export async function report(workspace: Workspace, ref: string, wanted: ReportFiles = {}): Promise<ReportResult> {
  const { id, at } = await requireVerdict(workspace, ref);
  const stored = await readVerdict(workspace.store, id, at);
  const { cwd, env, agent } = workspace;
  const files = await writeReports(reportOf(agent, stored), {
    cwd,
    env,
    files: namesFiles(wanted) ? wanted : { html: "card.html" },
  });
  return { id: stored.id, verdict: stored.record.verdict, files, next: `gate show ${abbreviate(stored.id)}` };
}

/** For a verdict that was reached just now. */
export async function reportFresh(workspace: Workspace, id: string, files: ReportFiles): Promise<void> {
  const { cwd, env, agent, store, now } = workspace;
  await writeReports(reportOf(agent, await readVerdict(store, id, now().toISOString())), { cwd, env, files });
}

function reportOf(title: string, { id, record, details, policy }: StoredVerdict): Report {
  return { title, id, result: record, cases: evidenceOf(record, details).cases, policy };
}
