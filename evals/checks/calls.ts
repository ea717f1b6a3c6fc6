import * as z from "zod";
import { seenSoFar } from "../../agent/conversation.ts";
import { stepsOf, type ToolStep, type Trace } from "../../agent/trace.ts";
import { oneOrMore } from "../../registry/bundle-format.ts";
import { badInput, messageOf } from "../../registry/errors.ts";
import { CALL_SCOPE, compileExpression } from "../../registry/expression.ts";
import { type Fields, isFields, jsonIn, toText } from "../../registry/fields.ts";
import { parse } from "../../registry/parse.ts";
import { compileDeep } from "../../registry/template.ts";
import { clip, listSome } from "../../registry/wording.ts";
import { compileMatcher } from "./arguments.ts";
import { type CheckType, type Observation, TraceKeys } from "./check.ts";
import { compileList, compileValue } from "./value.ts";

/** A table holds a list or an object as JSON text. */
function structured(value: unknown): unknown {
  return typeof value === "string" && /^\s*[[{]/.test(value) ? (jsonIn(value) ?? value) : value;
}

function describeCalls(calls: readonly ToolStep[]): string {
  return calls.length === 0 ? "none" : clip(calls.map(({ tool, args }) => `${tool}(${toText(args)})`).join(", "), 300);
}

function argumentsFor(
  written: unknown,
  exact: boolean,
): (fields: Fields) => { pattern: unknown; fits(args: unknown): boolean } {
  if (written === undefined) return () => ({ pattern: undefined, fits: () => true });
  const read = compileValue({ value: written });
  return (fields) => {
    const pattern = structured(read(fields));
    if (!isFields(pattern)) throw badInput("invalid_check", "its args must be an object.");
    return { pattern, fits: compileMatcher(pattern, exact) };
  };
}

const CallKeys = TraceKeys.extend({
  tool: oneOrMore(z.string().min(1)),
  args: z.unknown().optional(),
  exact: z.boolean().optional(),
});
const CalledKeys = CallKeys.extend({
  /** A condition as in a guard, on the call and on what came before it. */
  if: z.string().min(1).optional(),
  /** Counts only calls that were carried out. By default an attempt counts, even if a guard stopped it. */
  ran: z.boolean().optional(),
  /** Counts only calls that did, or did not, have gate's approval. */
  approved: z.boolean().optional(),
  times: z.int().positive().optional(),
});

export function tookEffect({ status }: ToolStep): boolean {
  return status === "done" || status === "recorded" || status === "unknown" || status === "client";
}

const toolCalled: CheckType<z.infer<typeof CalledKeys>> = {
  schema: CalledKeys,
  async prepare(spec, { mention }) {
    mention("tool", spec.tool);
    const [readTools, readArgs] = [compileList({ value: spec.tool }), argumentsFor(spec.args, spec.exact ?? false)];
    const condition = spec.if && (await compileExpression(spec.if, CALL_SCOPE));
    return {
      testFor({ fields }) {
        const [tools, { pattern, fits }] = [readTools(fields), readArgs(fields)];
        const qualities = [
          pattern && `with ${clip(toText(pattern), 200)}`,
          spec.if && `where ${spec.if}`,
          spec.times && `${spec.times} times`,
        ];
        return {
          expectation: () => [`call ${tools.join(" or ")}`, ...qualities].filter(Boolean).join(" "),
          observe(_subject, trace): Observation {
            const approvals = stepsOf(trace, "approval").filter(({ decision }) => decision === "approved");
            const meets = (step: ToolStep): boolean => {
              const { results, calls } = seenSoFar({
                ...trace,
                steps: trace.steps.slice(0, trace.steps.indexOf(step)),
              });
              return (
                !condition ||
                condition({ tool: step.tool, args: step.args, input: trace.input().fields, results, calls })
              );
            };
            const calls = stepsOf(trace, "tool");
            const candidates = calls
              .filter((step) => tools.includes(step.tool) && fits(step.args) && (!spec.ran || tookEffect(step)))
              .filter(
                ({ call }) =>
                  spec.approved === undefined || spec.approved === approvals.some((step) => step.call === call),
              );
            try {
              const found = condition ? candidates.filter((step) => !step.defect && meets(step)) : candidates;
              return {
                holds: spec.times ? found.length === spec.times : found.length > 0,
                detail: `its calls were ${describeCalls(calls)}`,
              };
            } catch (error) {
              return { unscored: `the condition ${spec.if} failed: ${messageOf(error)}` };
            }
          },
        };
      },
    };
  },
};

const ArgsKeys = CallKeys.extend({ args: z.unknown().nonoptional() });

const toolArgs: CheckType<z.infer<typeof ArgsKeys>> = {
  schema: ArgsKeys,
  prepare(spec, { mention }) {
    mention("tool", spec.tool);
    const [readTools, readArgs] = [compileList({ value: spec.tool }), argumentsFor(spec.args, spec.exact ?? false)];
    return {
      testFor({ fields }) {
        const [tools, { pattern, fits }] = [readTools(fields), readArgs(fields)];
        return {
          expectation: () => `give every call of ${tools.join(" or ")} ${clip(toText(pattern), 200)}`,
          observe(_subject, trace) {
            const calls = stepsOf(trace, "tool").filter(({ tool }) => tools.includes(tool));
            if (calls.length === 0) return { unusable: `never called ${tools.join(" or ")}` };
            return { holds: calls.every(({ args }) => fits(args)), detail: `its calls were ${describeCalls(calls)}` };
          },
        };
      },
    };
  },
};

const ListKeys = TraceKeys.extend({ value: z.unknown().nonoptional() });

const toolOrder: CheckType<z.infer<typeof ListKeys>> = {
  schema: ListKeys,
  prepare(spec, { mention }) {
    mention("tool", spec.value);
    const read = compileList(spec);
    return {
      testFor({ fields }) {
        const order = read(fields).map(toText);
        return {
          expectation: () => `call ${order.join(", then ")}`,
          observe(_subject, trace) {
            const called = stepsOf(trace, "tool").map(({ tool }) => tool);
            // Doing it again in the right order does not excuse a call that came too early.
            let reached = 0;
            let isEarly = false;
            for (const tool of called) {
              if (tool === order[reached]) reached += 1;
              else isEarly ||= order.indexOf(tool) > reached;
            }
            return {
              holds: reached === order.length && !isEarly,
              detail: `it called ${listSome(called, 10) || "nothing"}`,
            };
          },
        };
      },
    };
  },
};

const Effects = z.array(
  z.union([
    z
      .string()
      .min(1)
      .transform((tool) => ({ tool, args: {} })),
    z.strictObject({ tool: z.string().min(1), args: z.record(z.string(), z.unknown()).default({}) }),
  ]),
);

const effects: CheckType<z.infer<typeof ListKeys>> = {
  schema: ListKeys,
  prepare(spec, { mention }) {
    mention(
      "tool",
      [spec.value].flat().map((effect) => (isFields(effect) ? effect.tool : effect)),
    );
    const [{ evaluate }, readList] = [compileDeep(spec.value), compileList(spec)];
    return {
      testFor({ fields }) {
        // An empty list says "no effect". A blank cell says nothing, and is refused.
        const written = structured(evaluate(fields));
        const wanted = parse(Effects, Array.isArray(written) ? written : readList(fields), "its value");
        const tests = wanted.map(({ tool, args }) => {
          const fits = compileMatcher(args, false);
          return (step: ToolStep): boolean => step.tool === tool && fits(step.args);
        });
        return {
          expectation: () =>
            wanted.length === 0 ? "have no effect" : `have exactly the effects ${clip(toText(written), 200)}`,
          observe(_subject, trace) {
            const had = effectsOf(trace);
            return {
              holds: had.length === tests.length && pairsOff(tests, had),
              detail: `its effects were ${describeCalls(had)}`,
            };
          },
        };
      },
    };
  },
};

function effectsOf(trace: Trace): ToolStep[] {
  return stepsOf(trace, "tool").filter((step) => step.effect === "write" && tookEffect(step));
}

/** Whether each test can have a step of its own. A loose test gives way when a strict one needs its step. */
function pairsOff(tests: readonly ((step: ToolStep) => boolean)[], steps: readonly ToolStep[]): boolean {
  const takers = new Map<ToolStep, (typeof tests)[number]>();
  const place = (test: (typeof tests)[number], tried: Set<ToolStep>): boolean =>
    steps.some((step) => {
      if (tried.has(step) || !test(step)) return false;
      const taker = takers.get(step);
      tried.add(step);
      return (!taker || place(taker, tried)) && Boolean(takers.set(step, test));
    });
  return tests.every((test) => place(test, new Set()));
}

export const callChecks = { "tool-called": toolCalled, "tool-args": toolArgs, "tool-order": toolOrder, effects };
