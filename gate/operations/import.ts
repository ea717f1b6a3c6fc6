import { dirname, join, relative, resolve } from "node:path";
import { workingTree } from "../../registry/files/source.ts";
import { readBundle } from "../../registry/read-bundle.ts";
import { attempt, type Job, type Remark } from "../import/job.ts";
import { planProject } from "../import/promptfoo.ts";
import { openWorkspace } from "../workspace.ts";
import { writeNew } from "../write-files.ts";
import { withSuite } from "./suite.ts";

export interface ImportOptions {
  cwd?: string | undefined;
  /** Where to write the project. The default is `cwd`. */
  out?: string | undefined;
}

export interface ImportResult {
  folder: string;
  files: string[];
  /** One for each prompt and provider. */
  bundles: string[];
  cases: number;
  /** What could not be carried over, by place. Empty when the import is whole. */
  left: Remark[];
  /** What was carried over with a difference, or decides no result. */
  notes: Remark[];
  next: string;
}

/** Writes a gate project from a promptfoo configuration. It overwrites nothing, and calls no model. */
export async function importPromptfoo(config: string, options: ImportOptions = {}): Promise<ImportResult> {
  const cwd = resolve(options.cwd ?? ".");
  const [path, target] = [resolve(cwd, config), resolve(cwd, options.out ?? ".")];
  const job: Job = { source: workingTree(cwd), folder: dirname(path), target, left: [], notes: [], files: new Map() };
  const { bundles, cases } = await planProject(job, path);
  await writeNew(target, job.files, "import", "gate import promptfoo <config> --out <folder>");
  await readBack(job, bundles);

  const [first, second] = bundles.map((name) => relative(cwd, join(target, name)));
  const evaluation = second ? `${second} --baseline ${first}` : (first ?? "<bundle>");
  const project = target === cwd ? "" : ` --config ${relative(cwd, join(target, "gate.yaml"))}`;
  const [left, notes] = [distinct(job.left), distinct(job.notes)];
  const files = [...job.files.keys()];
  return { folder: target, files, bundles, cases, left, notes, next: `gate evaluate ${evaluation}${project}` };
}

/** Reads the new project as `evaluate` will, so that whatever gate would refuse is listed now. */
async function readBack(job: Job, bundles: string[]): Promise<void> {
  const source = workingTree(job.target);
  const noWeights = (): never => {
    throw new Error("an imported bundle has no local model");
  };
  // A bundle with no model is refused too, and its provider has been listed already.
  for (const name of bundles.filter((file) => /^model:/m.test(job.files.get(file) ?? "")))
    await attempt(job, name, () => readBundle(source, join(job.target, name), noWeights));
  await attempt(job, "gate.yaml", async () => {
    const workspace = await openWorkspace({ cwd: job.target, config: "gate.yaml", env: {} });
    await withSuite(workspace, () => {}).finally(() => workspace.store.close());
  });
}

function distinct(remarks: Remark[]): Remark[] {
  return [...new Map(remarks.map((remark) => [`${remark.at}\0${remark.message}`, remark])).values()];
}
