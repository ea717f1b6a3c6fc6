import * as z from "zod";
import { seenSoFar } from "../../agent/conversation.ts";
import { stepsOf, type ToolStep, type Trace } from "../../agent/trace.ts";
import { oneOrMore } from "../../registry/bundle-format.ts";
import { badInput, messageOf } from "../../registry/errors.ts";
import { CALL_SCOPE, compileExpression } from "../../registry/expression.ts";
import { type Fields, isFields, structured, toText } from "../../registry/fields.ts";
import { clip, listSome } from "../../registry/wording.ts";
import { blankRefuser, compileMatcher, type Matcher } from "./arguments.ts";
import { type CheckType, type Observation, TraceKeys, TraceValueKeys, type Workshop } from "./check.ts";
import { compileList, compileValue } from "./value.ts";

export function describeCalls(calls: readonly ToolStep[]): string {
  return calls.length === 0 ? "none" : clip(calls.map(({ tool, args }) => `${tool}(${toText(args)})`).join(", "), 300);
}

export function mentionArguments(mention: Workshop["mention"], tool: unknown, args: Fields): void {
  mention(
    "argument",
    Object.keys(args).map((key) => `${tool}.${key}`),
  );
}

/** The calls that a check means, in one case. */
function callsMeant(
  { tool, args, exact = false }: z.infer<typeof CallKeys>,
  mention: Workshop["mention"],
): (fields: Fields) => { tools: unknown[]; pattern?: Fields; fits: Matcher } {
  const readTools = compileList({ value: tool });
  const [readArgs, requireFilled] = [compileValue({ value: args }), blankRefuser(args)];
  return (fields) => {
    const tools = readTools(fields);
    mention("tool", tools);
    if (args === undefined) return { tools, fits: () => true };
    requireFilled(fields);
    const pattern = structured(readArgs(fields));
    if (!isFields(pattern)) throw badInput("invalid_check", "its args must be an object.");
    for (const name of tools) mentionArguments(mention, name, pattern);
    return { tools, pattern, fits: compileMatcher(pattern, exact) };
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
    const read = callsMeant(spec, mention);
    const condition = spec.if && (await compileExpression(spec.if, CALL_SCOPE));
    return {
      testFor({ fields }) {
        const { tools, pattern, fits } = read(fields);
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
              if (spec.times && found.length > spec.times)
                return { unusable: `called ${tools.join(" or ")} ${found.length} times, over ${spec.times}` };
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
    const read = callsMeant(spec, mention);
    return {
      testFor({ fields }) {
        const { tools, pattern, fits } = read(fields);
        const callsIn = (trace: Trace): ToolStep[] => stepsOf(trace, "tool").filter(({ tool }) => tools.includes(tool));
        return {
          didWrong: (trace) => callsIn(trace).some(({ args }) => !fits(args)),
          expectation: () => `give every call of ${tools.join(" or ")} ${clip(toText(pattern), 200)}`,
          observe(_subject, trace) {
            const calls = callsIn(trace);
            if (calls.length === 0) return { unusable: `never called ${tools.join(" or ")}` };
            const fitting = calls.filter(({ args }) => fits(args)).length;
            const detail = `its calls were ${describeCalls(calls)}`;
            if (fitting === 0 || fitting === calls.length) return { holds: fitting > 0, detail };
            return { unusable: `gave only some calls ${clip(toText(pattern), 200)}: ${detail}` };
          },
        };
      },
    };
  },
};

const toolOrder: CheckType<TraceValueKeys> = {
  schema: TraceValueKeys,
  prepare(spec, { mention }) {
    const read = compileList(spec);
    return {
      testFor({ fields }) {
        const order = read(fields).map(toText);
        mention("tool", order);
        return {
          didWrong: (trace) => progressThrough(order, trace).isEarly,
          expectation: () => `call ${order.join(", then ")}`,
          observe(_subject, trace) {
            const called = stepsOf(trace, "tool").map(({ tool }) => tool);
            const { isComplete, isEarly } = progressThrough(order, trace);
            const detail = `it called ${listSome(called, 10) || "nothing"}`;
            // Doing it again in the right order does not excuse a call that came too early.
            if (isComplete && isEarly)
              return { unusable: `made a call too early for ${order.join(", then ")}: ${detail}` };
            return { holds: isComplete, detail };
          },
        };
      },
    };
  },
};

/** A call that was stopped prepares nothing, so whatever follows it is early. */
function progressThrough(order: readonly string[], trace: Trace): { isComplete: boolean; isEarly: boolean } {
  let [attempted, reached, isEarly] = [0, 0, false];
  for (const step of stepsOf(trace, "tool")) {
    isEarly ||= order.indexOf(step.tool) > reached;
    if (step.tool === order[attempted]) attempted += 1;
    if (step.tool === order[reached] && (tookEffect(step) || step.status === "failed")) reached += 1;
  }
  return { isComplete: attempted === order.length, isEarly };
}

export const callChecks = { "tool-called": toolCalled, "tool-args": toolArgs, "tool-order": toolOrder };
