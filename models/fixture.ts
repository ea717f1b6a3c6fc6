import * as z from "zod";
import type { RecordedAnswer } from "../registry/bundle.ts";
import { canonicalJson } from "../registry/digest.ts";
import { badInput } from "../registry/errors.ts";
import { type Fields, fieldOf, toText } from "../registry/fields.ts";
import { clip, visible } from "../registry/wording.ts";
import { Fault, type Model, Usage } from "./model.ts";
import type { Stopwatch } from "./stopwatch.ts";

/** Calls the bundle's responder module. */
export type Responder = (input: Fields, context: Fields, stopwatch: Stopwatch) => Promise<unknown>;

const Scripted = z.union([
  z.string().transform((output) => ({ output, reasoning: undefined, usage: undefined })),
  z.object({ output: z.unknown().nonoptional(), reasoning: z.string().optional(), usage: Usage.optional() }),
]);

export function scriptedModel(respond: Responder): Model {
  return {
    async complete({ input, system, messages, seed }, stopwatch) {
      const reply = Scripted.safeParse(await respond(input, { system, messages, seed }, stopwatch));
      if (!reply.success) throw new Fault("malformed", "the responder returned neither text nor { output }");
      const { output, reasoning, usage } = reply.data;
      return { text: toText(output), reasoning, usage, stop: "finished" };
    },
  };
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
    async complete({ input }) {
      const matches = [...indexes.values()].map(({ names, rows }) => rows.get(keyOf(input, names)) ?? answers.length);
      const answer = answers[Math.min(...matches)];
      if (answer) return { text: toText(answer.reply), stop: "finished" };
      const shown = visible(clip(JSON.stringify(input), 200));
      throw badInput("no_recorded_answer", `the fixture has no recorded answer for ${shown}. Add a row for it.`);
    },
  };
}

/** Values match as text, since a table cannot tell 7 from "7". */
function keyOf(fields: Fields, names: readonly string[]): string {
  const values = names.map((name) => fieldOf(fields, name));
  return JSON.stringify(values.map((value) => (value instanceof Object ? canonicalJson(value) : toText(value))));
}
