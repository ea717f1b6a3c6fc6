import type { Environment } from "../../models/secrets.ts";

/** Where to write each report. */
export interface ReportFiles {
  junit?: string | undefined;
  markdown?: string | undefined;
  html?: string | undefined;
}

export function namesFiles({ junit, markdown, html }: ReportFiles): boolean {
  return (junit ?? markdown ?? html) !== undefined;
}

/** Lets a command skip loading the reports' code. */
export function wantsReports(files: ReportFiles, env: Environment): boolean {
  return namesFiles(files) || Boolean(env.GITHUB_STEP_SUMMARY);
}
