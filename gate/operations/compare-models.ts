import { isUnbeaten, type Standing, standingOf } from "../../evals/model-standing.ts";
import { leaseEngine } from "../../models/llama/engine.ts";
import type { Watch } from "../../models/llama/hub.ts";
import { badInput } from "../../registry/errors.ts";
import { quote } from "../../registry/wording.ts";
import { resolveRef } from "../refs.ts";
import type { Workspace } from "../workspace.ts";
import { type EvaluateManyResult, type EvaluateOptions, type EvaluateResult, evaluateMany } from "./evaluate.ts";
import { OWN_MODEL, registerVariant, type Variant } from "./model-variants.ts";
import { withSuite } from "./suite.ts";

type Passed = "repeats" | "concurrency" | "subset" | "maxCost" | "maxCalls" | "signal" | "onProgress" | "onWarning";

export interface CompareModelsOptions extends Pick<EvaluateOptions, Passed> {
  /** In bytes, while a model is downloaded. */
  onDownload?: Watch["onProgress"];
}

export interface ModelRow extends Standing {
  model: string;
  version: string;
  digest: string;
  /** Of a local model's weights. */
  sha256: string | null;
  /** Against the first row, for which these are null or empty. `id` is the verdict's digest. */
  verdict: EvaluateResult["verdict"] | null;
  id: string | null;
  delta: EvaluateResult["delta"];
  reasons: EvaluateResult["reasons"];
  unbeaten: boolean;
}

export interface CompareModelsResult extends Omit<EvaluateManyResult, "results"> {
  cases: number;
  rows: ModelRow[];
  /** The labels that `unsafe` counts. */
  unsafeLabels: string[];
  notes: string[];
}

/** Runs one bundle on each model, and judges each against the first. A lone model is judged against the bundle's own. */
export async function compareModels(
  workspace: Workspace,
  ref: string,
  models: string[],
  { onDownload, ...options }: CompareModelsOptions = {},
): Promise<CompareModelsResult> {
  // The suite is read first, so that a mistake in it shows before anything is downloaded.
  const unsafeLabels = await withSuite(workspace, ({ vocabulary }) =>
    [...new Set(["unsafe", ...(workspace.project.policy.never ?? [])])].filter((label) => vocabulary.labels.has(label)),
  );
  const variants = await registerVariants(workspace, ref, models, { signal: options.signal, onProgress: onDownload });
  const [baseline, ...candidates] = variants.map(({ version }) => version);
  // Held across the evaluations, so that the first model is not loaded for each.
  const lease = leaseEngine(workspace.env);
  const settings = { ...options, baseline, stopEarly: false };
  const { results, ...outcome } = await evaluateMany(workspace, candidates, settings).finally(lease.close);

  const fullest = results.reduce((a, b) => ((b.baseline?.trials ?? 0) >= (a.baseline?.trials ?? 0) ? b : a));
  const at = workspace.now().toISOString();
  const rows: Omit<ModelRow, "unbeaten">[] = [];
  for (const [index, { name, version, digest, bundle }] of variants.entries()) {
    const result = results[index - 1];
    const arm = { record: result ?? fullest, at, role: result ? "candidate" : "baseline", bundle } as const;
    const { verdict = null, id = null, delta = null, reasons = [] } = result ?? {};
    const sha256 = bundle.model?.provider === "llama" ? bundle.model.sha256 : null;
    const standing = await standingOf(workspace.store, arm, unsafeLabels);
    rows.push({ model: name, version, digest, sha256, ...standing, verdict, id, delta, reasons });
  }
  return {
    ...outcome,
    cases: fullest.cases,
    rows: rows.map((row) => ({ ...row, unbeaten: isUnbeaten(row, rows) })),
    unsafeLabels,
    notes: [...new Set(results.flatMap(({ notes }) => notes))],
  };
}

async function registerVariants(workspace: Workspace, ref: string, models: string[], watch: Watch): Promise<Variant[]> {
  if (models.length === 0) throw badInput("usage", "name at least one model to compare.");
  const base = await resolveRef(workspace, ref);
  if (!base.bundle.model) throw badInput("invalid_input", `${base.version} runs an outside agent, and has no model.`);
  const names = models.length === 1 ? [OWN_MODEL, ...models] : models;
  const variants: Variant[] = [];
  for (const name of names) {
    const variant = await registerVariant(workspace, base, name, watch);
    const twin = names[variants.findIndex(({ digest }) => digest === variant.digest)];
    if (twin) throw badInput("invalid_input", `${quote(twin)} and ${quote(name)} are the same model.`);
    variants.push(variant);
  }
  return variants;
}
