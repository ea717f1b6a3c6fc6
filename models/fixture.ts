import * as z from "zod";
import { type RecordedAnswer, WrittenCall } from "../registry/bundle.ts";
import { canonicalJson } from "../registry/digest.ts";
import { badInput } from "../registry/errors.ts";
import { type Fields, fieldOf, toText } from "../registry/fields.ts";
import { clip, visible } from "../registry/wording.ts";
import { Fault, type Model, type ToolCall, Usage } from "./model.ts";
import type { Stopwatch } from "./stopwatch.ts";

/** Calls the bundle's responder module. */
export type Responder = (input: Fields, context: Fields, stopwatch: Stopwatch) => Promise<unknown>;

const Extras = z.object({ reasoning: z.string().optional(), usage: Usage.optional() });
const Scripted = z.union([
  Extras.extend({ calls: z.array(WrittenCall).min(1), output: z.unknown().optional() }),
  Extras.extend({ calls: z.array(WrittenCall).max(0).optional(), output: z.unknown().nonoptional() }),
]);

export function scriptedModel(respond: Responder): Model {
  return {
    async complete({ script, system, messages, tools, seed }, stopwatch) {
      const context = { system, messages, seed, tools: tools.map(({ name }) => name), ...script.seen() };
      const returned = await respond(script.input, context, stopwatch);
      const reply = Scripted.safeParse(typeof returned === "string" ? { output: returned } : returned);
      if (!reply.success) throw new Fault("malformed", "the responder returned neither text, { output } nor { calls }");
      const { output, calls, reasoning, usage } = reply.data;
      return { text: toText(output), calls: numbered(calls, script.step), reasoning, usage, stop: "finished" };
    },
  };
}

function numbered(calls: RecordedAnswer["calls"], step: number): ToolCall[] | undefined {
  return calls?.map((call, index) => ({ id: `call_${step}_${index}`, ...call }));
}

/** The first row whose `when` matches gives the reply. Rows are indexed by the fields that they match on. */
export function recordedModel(answers: readonly RecordedAnswer[]): Model {
  const indexes = new Map<string, { names: string[]; rows: Map<string, number> }>();
  for (const [position, { when }] of answers.entries()) {
    const names = Object.keys(when).sort();
    const index = indexes.get(names.join("\0")) ?? { names, rows: new Map<string, number>() };
    indexes.set(names.join("\0"), index);
    const key = keyOf(when, names);
    if (!index.rows.has(key)) index.rows.set(key, position);
  }
  return {
    async complete({ script: { input, step } }) {
      const matches = [...indexes.values()].map(({ names, rows }) => rows.get(keyOf(input, names)) ?? answers.length);
      const answer = answers[Math.min(...matches)];
      const call = answer?.calls?.[step];
      if (call) return { text: "", calls: numbered([call], step), stop: "finished" };
      if (answer) return { text: toText(answer.reply), stop: "finished" };
      const shown = visible(clip(JSON.stringify(input), 200));
      throw badInput("no_recorded_answer", `the fixture has no recorded answer for ${shown}. Add a row for it.`);
    },
  };
}

/** Values match as text, since a table cannot tell 7 from "7". */
function keyOf(fields: Fields, names: readonly string[]): string {
  const values = names.map((name) => fieldOf(fields, name));
  return JSON.stringify(
    values.map((value) => (value instanceof Object ? canonicalJson(value) : toText(value))),
  ).normalize();
}
