import { resolve } from "node:path";
import { JsonLinesName } from "../../evals/row-file.ts";
import { filesMatching } from "../../evals/suite/case-files.ts";
import { GateError } from "../../registry/errors.ts";
import { parse } from "../../registry/parse.ts";
import type { Workspace } from "../workspace.ts";
import { asArgument } from "./argument.ts";

/** A file of cases that wait for review. */
export interface CaseFile {
  file: string;
  /** Whether `suite.cases` names it. Until it does, confirming a case changes nothing. */
  inSuite: boolean;
}

/** `named` is from the current folder, and the default from the project's. */
export function targetPath({ cwd, project }: Workspace, named: string | undefined, usual: string): string {
  return named === undefined ? resolve(project.folder, usual) : resolve(cwd, parse(JsonLinesName, named, named));
}

/** Those that exist: a file may be listed before gate has written it. */
export async function suiteFiles({ project, files }: Workspace): Promise<string[]> {
  const paths: string[] = [];
  for (const pattern of [project.suite.cases].flat()) {
    try {
      paths.push(...(await filesMatching({ source: files, folder: project.folder }, [pattern], "suite.cases")));
    } catch (error) {
      if (!(error instanceof GateError && error.code === "no_cases")) throw error;
    }
  }
  return paths;
}

export async function describeFile(workspace: Workspace, path: string): Promise<CaseFile> {
  return { file: workspace.files.name(path), inSuite: (await suiteFiles(workspace)).includes(path) };
}

export function reviewCommand({ file }: CaseFile): string {
  return `gate review ${asArgument(file, "<file>")}`;
}
