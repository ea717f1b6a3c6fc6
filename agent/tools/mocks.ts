import * as z from "zod";
import { canonicalJson } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { type Fields, isFields } from "../../registry/fields.ts";
import type { Trace } from "../trace.ts";
import type { ToolAnswer } from "./callers.ts";

const When = z.record(z.string(), z.unknown()).optional();
const Rules = z
  .array(
    z.union([
      z.strictObject({ when: When, result: z.unknown().nonoptional() }),
      z.strictObject({ when: When, error: z.string() }),
    ]),
  )
  .min(1);

/**
 * A mock is the result itself, or a list of `{ when, result }` and `{ when, error }`, of which the first match counts.
 * Undefined when none matches.
 */
export function mockedAnswer(mock: unknown, args: Fields): ToolAnswer | undefined {
  const rules = Array.isArray(mock) ? Rules.safeParse(mock).data : undefined;
  if (!rules && Array.isArray(mock) && mock.some((item) => isFields(item) && isFields(item.when)))
    throw badInput("invalid_input", "each rule of a mock needs either result or error, and may have when.");
  if (!rules) return { result: mock };
  const rule = rules.find(({ when = {} }) =>
    Object.entries(when).every(([name, value]) => canonicalJson(args[name]) === canonicalJson(value)),
  );
  if (!rule) return undefined;
  return "error" in rule ? { error: rule.error } : { result: rule.result };
}

/** What the live arm got for the same call. */
export function replayedAnswer({ steps }: Trace, tool: string, args: Fields): ToolAnswer | undefined {
  const wanted = canonicalJson(args);
  for (const step of steps) {
    if ((step.kind !== "tool" && step.kind !== "context") || step.tool !== tool || canonicalJson(step.args) !== wanted)
      continue;
    if (step.kind === "context") return { result: step.content };
    if (step.status === "done") return { result: step.result };
    if (step.status === "failed") return { error: step.error ?? "" };
  }
  return undefined;
}
