import type { Pruned } from "../stages/prune.ts";
import { type ActionResult, decide } from "./operations/approve.ts";
import { type CalibrateOptions, type CalibrateResult, calibrate } from "./operations/calibrate.ts";
import type { Acting, ChangeResult } from "./operations/change.ts";
import type { CompareModelsOptions, CompareModelsResult } from "./operations/compare-models.ts";
import { type DiffResult, diff } from "./operations/diff.ts";
import {
  type DryRunResult,
  dryRun,
  type EvaluateManyResult,
  type EvaluateOptions,
  type EvaluateResult,
  evaluate,
  evaluateMany,
} from "./operations/evaluate.ts";
import { type EvidenceOptions, type EvidenceResult, evidence } from "./operations/evidence.ts";
import { type ExportOptions, type ExportResult, exportTrials } from "./operations/export.ts";
import { type GenerateOptions, type GenerateResult, generate } from "./operations/generate.ts";
import { type LogResult, log } from "./operations/log.ts";
import { type PinOptions, type PinResult, pin } from "./operations/pin.ts";
import { adopt, type PromoteOptions, promote } from "./operations/promote.ts";
import { type RegisterResult, register } from "./operations/register.ts";
import type { ReplayOptions, ReplayResult } from "./operations/replay.ts";
import { replay } from "./operations/replay.ts";
import { type ReportResult, report } from "./operations/report.ts";
import { type ReviewOptions, type ReviewResult, review } from "./operations/review.ts";
import { type RollbackOptions, rollback } from "./operations/rollback.ts";
import type { RunResult } from "./operations/run.ts";
import { run } from "./operations/run.ts";
import { type ShowOptions, type ShowResult, show } from "./operations/show.ts";
import { type StatusOptions, type StatusResult, status } from "./operations/status.ts";
import { backup, type CopyResult, copy, pruneStore } from "./operations/upkeep.ts";
import type { StoreVerification } from "./operations/verify-store.ts";
import { verifyStore } from "./operations/verify-store.ts";
import { type WorkerOptions, worker } from "./operations/worker.ts";
import type { ReportFiles } from "./reports/wanted.ts";
import type { RunningServer, ServeOptions } from "./server/serve.ts";
import { type OpenOptions, openWorkspace } from "./workspace.ts";

export type { Trace } from "../agent/trace.ts";
export type { Policy } from "../evals/policy.ts";
export type { Verdict } from "../evals/verdict/verdict.ts";
export { GateError } from "../registry/errors.ts";
export { calibrateColumn } from "./operations/calibrate.ts";
export { type CompareOptions, type CompareResult, compare } from "./operations/compare.ts";
export { type ImportOptions, type ImportResult, importPromptfoo } from "./operations/import.ts";
export { type InitResult, init, writeSchemas } from "./operations/init.ts";
export {
  type ListModelsResult,
  listModels,
  type PullOptions,
  type PullResult,
  pullModel,
  type VerifyModelsResult,
  verifyModels,
} from "./operations/models.ts";
export { type PackVerification, verifyPack } from "./operations/verify-pack.ts";
export type {
  Acting,
  ActionResult,
  CalibrateOptions,
  CalibrateResult,
  ChangeResult,
  CompareModelsOptions,
  CompareModelsResult,
  CopyResult,
  DiffResult,
  DryRunResult,
  EvaluateManyResult,
  EvaluateOptions,
  EvaluateResult,
  EvidenceOptions,
  EvidenceResult,
  ExportOptions,
  ExportResult,
  GenerateOptions,
  GenerateResult,
  LogResult,
  OpenOptions,
  PinOptions,
  PinResult,
  PromoteOptions,
  Pruned,
  RegisterResult,
  ReplayOptions,
  ReplayResult,
  ReportFiles,
  ReportResult,
  ReviewOptions,
  ReviewResult,
  RollbackOptions,
  RunningServer,
  RunResult,
  ServeOptions,
  ShowOptions,
  ShowResult,
  StatusResult,
  StoreVerification,
  WorkerOptions,
};

/** The commands as functions. Each resolves to the document that its command prints with `--json`. */
export interface Gate {
  register(file: string): Promise<RegisterResult>;
  adopt(ref: string): Promise<ChangeResult>;
  evaluate(ref: string, options?: EvaluateOptions): Promise<EvaluateResult>;
  evaluateMany(refs: string[], options?: EvaluateOptions): Promise<EvaluateManyResult>;
  compareModels(ref: string, models: string[], options?: CompareModelsOptions): Promise<CompareModelsResult>;
  dryRun(ref: string, options?: EvaluateOptions): Promise<DryRunResult>;
  calibrate(file: string, options?: CalibrateOptions): Promise<CalibrateResult>;
  pin(options: PinOptions): Promise<PinResult>;
  generate(plan: string, options?: GenerateOptions): Promise<GenerateResult>;
  review(file: string, options?: ReviewOptions): Promise<ReviewResult>;
  promote(ref: string, options?: PromoteOptions): Promise<ChangeResult>;
  rollback(options?: RollbackOptions): Promise<ChangeResult>;
  /** `id` is a held action's, or the version that waits for a sign-off. */
  approve(id: string, options?: Acting): Promise<ActionResult | ChangeResult>;
  reject(id: string, options?: Acting): Promise<ActionResult | ChangeResult>;
  run(input: Record<string, unknown>, options?: { key?: string }): Promise<RunResult>;
  replay(file: string, options?: ReplayOptions): Promise<ReplayResult>;
  /** Close the server before the project. */
  serve(options?: ServeOptions): Promise<RunningServer>;
  status(options?: StatusOptions): Promise<StatusResult>;
  log(): Promise<LogResult>;
  show(ref: string, options?: ShowOptions): Promise<ShowResult>;
  diff(from: string, to: string): Promise<DiffResult>;
  report(ref: string, files?: ReportFiles): Promise<ReportResult>;
  export(ref: string, options?: ExportOptions): Promise<ExportResult>;
  evidence(ref: string, options?: EvidenceOptions): Promise<EvidenceResult>;
  /** Checks the store. `verifyPack` checks a pack, and needs no project. */
  verify(): Promise<StoreVerification>;
  copyStore(sides: { from?: string; to?: string }): Promise<CopyResult>;
  backup(file: string): Promise<CopyResult>;
  prune(options?: { days?: number }): Promise<Pruned>;
  worker(options: WorkerOptions): Promise<{ trials: number }>;
  close(): Promise<void>;
}

/** Opens a project and its store. gate.yaml is read once, here; cases and bundles are read when they are used. */
export async function openGate(options: OpenOptions = {}): Promise<Gate> {
  const workspace = await openWorkspace(options);
  return {
    register: (file) => register(workspace, file),
    adopt: (ref) => adopt(workspace, ref),
    evaluate: (ref, settings) => evaluate(workspace, ref, settings),
    evaluateMany: (refs, settings) => evaluateMany(workspace, refs, settings),
    compareModels: async (ref, models, settings) =>
      (await import("./operations/compare-models.ts")).compareModels(workspace, ref, models, settings),
    dryRun: (ref, settings) => dryRun(workspace, ref, settings),
    calibrate: (file, settings) => calibrate(workspace, file, settings),
    pin: (settings) => pin(workspace, settings),
    generate: (plan, settings) => generate(workspace, plan, settings),
    review: (file, settings) => review(workspace, file, settings),
    promote: (ref, settings) => promote(workspace, ref, settings),
    rollback: (settings) => rollback(workspace, settings),
    approve: (id, settings) => decide(workspace, id, true, settings),
    reject: (id, settings) => decide(workspace, id, false, settings),
    run: (input, settings) => run(workspace, input, settings),
    replay: (file, settings) => replay(workspace, file, settings),
    serve: async (settings) => (await import("./server/serve.ts")).serve([workspace], settings),
    status: (options) => status(workspace, options),
    log: () => log(workspace),
    show: (ref, settings) => show(workspace, ref, settings),
    diff: (from, to) => diff(workspace, from, to),
    report: (ref, files) => report(workspace, ref, files),
    export: (ref, settings) => exportTrials(workspace, ref, settings),
    evidence: (ref, settings) => evidence(workspace, ref, settings),
    verify: () => verifyStore(workspace),
    copyStore: (sides) => copy(workspace, sides),
    backup: async (file) => backup(workspace, file),
    prune: (settings) => pruneStore(workspace, settings),
    worker: (settings) => worker(workspace, settings),
    close: () => workspace.store.close(),
  };
}
