import type { ChangeResult } from "./operations/change.ts";
import { type DiffResult, diff } from "./operations/diff.ts";
import {
  type EvaluateManyResult,
  type EvaluateOptions,
  type EvaluateResult,
  evaluate,
  evaluateMany,
} from "./operations/evaluate.ts";
import { adopt, type PromoteOptions, promote } from "./operations/promote.ts";
import { type RegisterResult, register } from "./operations/register.ts";
import { type RollbackOptions, rollback } from "./operations/rollback.ts";
import { type ShowOptions, type ShowResult, show } from "./operations/show.ts";
import { type LogResult, log, type StatusResult, status } from "./operations/status.ts";
import { type OpenOptions, openWorkspace } from "./workspace.ts";

export type { Trace } from "../agent/trace.ts";
export type { Policy } from "../evals/policy.ts";
export type { Verdict } from "../evals/verdict/verdict.ts";
export { GateError } from "../registry/errors.ts";
export { type CompareOptions, type CompareResult, compare } from "./operations/compare.ts";
export { type InitResult, init } from "./operations/init.ts";
export type {
  ChangeResult,
  DiffResult,
  EvaluateManyResult,
  EvaluateOptions,
  EvaluateResult,
  LogResult,
  OpenOptions,
  PromoteOptions,
  RegisterResult,
  RollbackOptions,
  ShowOptions,
  ShowResult,
  StatusResult,
};

/** The commands as functions. Each resolves to the document that its command prints with `--json`. */
export interface Gate {
  register(file: string): Promise<RegisterResult>;
  adopt(ref: string): Promise<ChangeResult>;
  evaluate(ref: string, options?: EvaluateOptions): Promise<EvaluateResult>;
  evaluateMany(refs: string[], options?: EvaluateOptions): Promise<EvaluateManyResult>;
  promote(ref: string, options?: PromoteOptions): Promise<ChangeResult>;
  rollback(options?: RollbackOptions): Promise<ChangeResult>;
  status(): Promise<StatusResult>;
  log(): Promise<LogResult>;
  show(ref: string, options?: ShowOptions): Promise<ShowResult>;
  diff(from: string, to: string): Promise<DiffResult>;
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
    promote: (ref, settings) => promote(workspace, ref, settings),
    rollback: (settings) => rollback(workspace, settings),
    status: () => status(workspace),
    log: () => log(workspace),
    show: (ref, settings) => show(workspace, ref, settings),
    diff: (from, to) => diff(workspace, from, to),
    close: () => workspace.store.close(),
  };
}
