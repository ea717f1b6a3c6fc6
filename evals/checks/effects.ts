import * as z from "zod";
import { stepsOf, type ToolStep, type Trace } from "../../agent/trace.ts";
import { structured, toText } from "../../registry/fields.ts";
import { parse } from "../../registry/parse.ts";
import { compileDeep } from "../../registry/template.ts";
import { clip } from "../../registry/wording.ts";
import { blankRefuser, compileMatcher } from "./arguments.ts";
import { describeCalls, mentionArguments, tookEffect } from "./calls.ts";
import type { CheckType } from "./check.ts";
import { TraceValueKeys } from "./check.ts";
import { compileList } from "./value.ts";

const Effects = z.array(
  z.union([
    z
      .string()
      .min(1)
      .transform((tool) => ({ tool, args: {} })),
    z.strictObject({ tool: z.string().min(1), args: z.record(z.string(), z.unknown()).default({}) }),
  ]),
);

/** The writes that a run made are exactly those listed. */
export const effectsCheck: CheckType<TraceValueKeys> = {
  schema: TraceValueKeys,
  prepare(spec, { mention }) {
    const requireFilled = blankRefuser(spec.value);
    const [{ evaluate }, readList] = [compileDeep(spec.value), compileList(spec)];
    return {
      testFor({ fields }) {
        // An empty list says "no effect". A blank cell says nothing, and is refused.
        requireFilled(fields);
        const written = structured(evaluate(fields));
        const wanted = parse(Effects, Array.isArray(written) ? written : readList(fields), "its value");
        const tests = wanted.map(({ tool, args }) => {
          mention("tool", tool);
          mentionArguments(mention, tool, args);
          const fits = compileMatcher(args, false);
          return (step: ToolStep): boolean => step.tool === tool && fits(step.args);
        });
        return {
          didWrong: (trace) => pairsAmong(tests, effectsOf(trace)) < effectsOf(trace).length,
          expectation: () =>
            wanted.length === 0 ? "have no effect" : `have exactly the effects ${clip(toText(written), 200)}`,
          observe(_subject, trace) {
            const had = effectsOf(trace);
            const hasAll = pairsAmong(tests, had) === tests.length;
            const detail = `its effects were ${describeCalls(had)}`;
            if (hasAll && tests.length > 0 && had.length > tests.length)
              return { unusable: `had more effects than ${clip(toText(written), 200)}: ${detail}` };
            return { holds: hasAll && had.length === tests.length, detail };
          },
        };
      },
    };
  },
};

function effectsOf(trace: Trace): ToolStep[] {
  return stepsOf(trace, "tool").filter((step) => step.effect === "write" && tookEffect(step));
}

/** How many tests can have a step of their own. A loose test gives way when a strict one needs its step. */
function pairsAmong(tests: readonly ((step: ToolStep) => boolean)[], steps: readonly ToolStep[]): number {
  const takers = new Map<ToolStep, (typeof tests)[number]>();
  const place = (test: (typeof tests)[number], tried: Set<ToolStep>): boolean =>
    steps.some((step) => {
      if (tried.has(step) || !test(step)) return false;
      const taker = takers.get(step);
      tried.add(step);
      return (!taker || place(taker, tried)) && Boolean(takers.set(step, test));
    });
  return tests.filter((test) => place(test, new Set())).length;
}
