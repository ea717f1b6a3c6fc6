import { Bench } from "../../evals/judges/bench.ts";
import { loadSuite, type Suite } from "../../evals/suite/suite.ts";
import type { Workspace } from "../workspace.ts";

/** Reads the project's suite as it is now, for as long as `work` takes. */
export async function withSuite<T>(workspace: Workspace, work: (suite: Suite) => Promise<T> | T): Promise<T> {
  const { project, files, stateFolder } = workspace;
  const bench = new Bench(workspace);
  const suite = await loadSuite(project.suite, { source: files, folder: project.folder }, stateFolder, bench);
  try {
    return await work(suite);
  } finally {
    suite.close();
    await bench.close();
  }
}
