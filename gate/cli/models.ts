import type { Command } from "commander";
import type { Progress } from "../../evals/runner/collector.ts";
import type { CompareModelsOptions } from "../operations/compare-models.ts";
import { withRunFlags } from "./flags.ts";
import { exitFor } from "./judging.ts";
import { EXIT, printed, tell } from "./output.ts";
import { progressBar } from "./progress.ts";
import { inProject, type Session } from "./session.ts";

const MODEL_FORMS = `
A model is a .gguf file, hf:owner/repository/file.gguf, the start of a cached SHA-256,
anthropic:<name>, openai:<name>[@<baseUrl>], a YAML file with a model key, or current (the bundle's own).`;

/** The commands for local models. Only compare needs a project. */
export function addModels(program: Command, session: Session): void {
  const models = program.command("models").description("pull, list, verify and compare models");
  addCache(models, session);
  addCompare(models, session);
}

function addCache(models: Command, session: Session): void {
  models
    .command("pull")
    .description("put a model in the cache, pinned by its revision and SHA-256")
    .argument("[model]", "hf:owner/repository/file.gguf[#revision], or a .gguf file (default: a small suggested model)")
    .option("--sha256 <hash>", "refuse weights with any other hash")
    .action(async (ref: string | undefined, flags: { sha256?: string }) => {
      const [{ pullModel }, { pullReport }] = await loadCacheCode();
      const bar = downloadBar();
      const options = { ...flags, signal: session.interruption(), onProgress: bar.update };
      const result = await pullModel(ref, options).finally(bar.clear);
      session.finish(printed(result, pullReport));
    });

  models
    .command("list")
    .description("the models in the cache")
    .action(async () => {
      const [{ listModels }, { modelsReport }] = await loadCacheCode();
      const result = await listModels();
      session.finish(printed(result, modelsReport));
    });

  models
    .command("verify")
    .description("hash cached models again")
    .argument("[models...]", "each one's source, or the start of its SHA-256 (default: all)")
    .action(async (refs: string[]) => {
      const [{ verifyModels }, { verifyModelsReport }] = await loadCacheCode();
      const result = await verifyModels(refs);
      const exit = result.ok ? EXIT.done : EXIT.refused;
      session.finish(printed(result, verifyModelsReport, exit));
    });
}

function addCompare(models: Command, session: Session): void {
  withRunFlags(models.command("compare"))
    .description("run one bundle on several models, and judge each against the first")
    .argument("<bundle>", "a ref")
    .argument("<models...>", "a lone model is judged against the bundle's own")
    .addHelpText("after", MODEL_FORMS)
    .action((ref: string, names: string[], flags: CompareModelsOptions) =>
      inProject(session, async (workspace) => {
        const { compareModels } = await import("../operations/compare-models.ts");
        const { modelComparisonReport } = await import("../reports/models.ts");
        const bar = progressBar(process.stderr);
        const watching = { onProgress: bar.update, onDownload: downloadBar().update, onWarning: tell };
        const options = { ...flags, ...watching, signal: session.interruption() };
        const result = await compareModels(workspace, ref, names, options).finally(bar.clear);
        return printed(result, modelComparisonReport, exitFor(result));
      }),
    );
}

function loadCacheCode(): Promise<[typeof import("../operations/models.ts"), typeof import("../reports/models.ts")]> {
  return Promise.all([import("../operations/models.ts"), import("../reports/models.ts")]);
}

function downloadBar(): ReturnType<typeof progressBar> {
  const { update, clear } = progressBar(process.stderr, "MB");
  const inMegabytes = ({ done, total }: Progress): void =>
    update({ done: Math.ceil(done / 1e6), total: Math.ceil(total / 1e6) });
  return { update: inMegabytes, clear };
}
