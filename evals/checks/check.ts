import * as z from "zod";
import type { CodeCache } from "../../agent/code/unpack.ts";
import type { Input } from "../../agent/input.ts";
import type { Trace } from "../../agent/trace.ts";
import type { StoredObject } from "../../registry/digest.ts";
import type { Origin } from "../../registry/files/named.ts";
import type { Row } from "../../registry/files/rows.ts";
import type { Bench } from "../judges/bench.ts";
import { Pick } from "./pick.ts";
import type { Reading } from "./reading.ts";

/** "Unscored" is not "wrong": it is counted and shown, and becomes neither a pass nor a zero. */
export type Score =
  | { kind: "pass"; value: number; reading?: Reading | undefined }
  | { kind: "fail"; value: number; why: string; reading?: Reading | undefined }
  | { kind: "unscored"; why: string }
  | { kind: "unmeasured"; what: string };

/** What a check finds, before any `not-` is applied. */
export type Observation =
  | boolean
  | { holds: boolean; score?: number | undefined; detail?: string | undefined; reading?: Reading | undefined }
  /** There was nothing to test, which fails the check and its `not-` form alike. */
  | { unusable: string }
  | { unscored: string }
  /** The run made no claim of the kind that this check examines. That is neither a pass nor a failure. */
  | { unmeasured: string };

/** A trace, with what its agent was given. */
export interface Observed extends Trace {
  input(): Input;
}

/** One check, set up for one case. */
export interface Test {
  /** Whether it needs the run's steps, which an outside agent may not report. A check of the run does by default. */
  needsSteps?: boolean;
  /** Its reading of a trial that gave it nothing to test. */
  blank?: Reading;
  /** Whether a run that broke off had already done something that fails this check. */
  didWrong?(trace: Observed): boolean;
  /** Whether such a run may have, for all that can be seen of it. */
  mayHaveDoneWrong?(trace: Observed): boolean;
  /** Completes "expected … to …". */
  expectation(): string;
  /** `subject` is the output, or the part of it that was picked. */
  observe(subject: unknown, trace: Observed): Observation | Promise<Observation>;
}

export interface Prepared {
  /** The content of the files that it names, which the suite's digest covers. */
  content?: unknown;
  /** Throws when the case gives the check nothing to work with. */
  testFor(row: Row): Test;
}

/** What a check may use while it is prepared. */
export interface Workshop extends Origin {
  codeCache: CodeCache;
  /** Absent where no judge may run. */
  bench?: Bench | undefined;
  /** Adds a file to those that are stored with the suite. */
  keep(object: StoredObject): void;
  /** Notes the names of tools, guards or arguments (as `tool.argument`) among `names`, to be checked for spelling against the bundles. */
  mention(kind: "tool" | "guard" | "argument", names: unknown): void;
}

export const CommonKeys = z.strictObject({
  type: z.string(),
  label: z.string().min(1).optional(),
  metric: z.string().min(1).optional(),
  when: z.union([z.string().min(1), z.record(z.string(), z.unknown())]).optional(),
  pick: Pick.optional(),
  /** Whether it also scores live requests. */
  live: z.boolean().optional(),
});
export type CommonKeys = z.infer<typeof CommonKeys>;

/** The keys of a check that reads the run, and not its output. */
export const TraceKeys = CommonKeys.omit({ pick: true });
export type TraceKeys = z.infer<typeof TraceKeys>;

export const TraceValueKeys = TraceKeys.extend({ value: z.unknown().nonoptional() });
export type TraceValueKeys = z.infer<typeof TraceValueKeys>;

export interface CheckType<Spec extends CommonKeys = CommonKeys> {
  schema: z.ZodType<Spec>;
  /** `pinned` is the `content` that it gave when its suite was stored. With that, it reads no file. */
  prepare(spec: Spec, workshop: Workshop, pinned?: unknown): Prepared | Promise<Prepared>;
}
