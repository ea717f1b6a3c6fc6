import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import type { Environment } from "../../models/secrets.ts";
import { badInput } from "../../registry/errors.ts";
import { writeNamed } from "../write-files.ts";
import { card } from "./card.ts";
import { junit } from "./junit.ts";
import { markdown } from "./markdown.ts";
import type { Failure, Format, Report } from "./report.ts";
import type { ReportFiles } from "./wanted.ts";

const FORMATS = { junit, markdown, html: card };
/** GitHub drops a step's whole summary if it is larger. */
const MOST_SUMMARY_BYTES = 1024 * 1024;

export interface Destination {
  cwd: string;
  env: Environment;
  files: ReportFiles;
}

/** Writes the files that were asked for, and the step summary in GitHub Actions. Gives the files' paths. */
export async function writeReports(outcome: Report | Failure, { cwd, env, files }: Destination): Promise<string[]> {
  const render = (format: Format): string => ("code" in outcome ? format.failure(outcome) : format.verdict(outcome));
  const wanted = (["junit", "markdown", "html"] as const).flatMap((kind) => {
    const named = files[kind];
    return named === undefined ? [] : [{ path: resolve(cwd, named), format: FORMATS[kind] }];
  });
  const paths = wanted.map(({ path }) => path);
  if (new Set(paths).size < paths.length) throw badInput("usage", "Each report needs a file of its own.");
  for (const { path, format } of wanted) await writeNamed(path, render(format));
  if (env.GITHUB_STEP_SUMMARY) await addToSummary(env.GITHUB_STEP_SUMMARY, `${render(markdown)}\n`);
  return paths;
}

async function addToSummary(path: string, text: string): Promise<void> {
  const room = MOST_SUMMARY_BYTES - ((await stat(path).catch(() => undefined))?.size ?? 0);
  const heading = `${text.slice(0, text.indexOf("\n"))}\n\n`;
  const fitting = [text, heading].find((part) => Buffer.byteLength(part) <= room);
  if (fitting) await writeNamed(path, fitting, "a");
}
