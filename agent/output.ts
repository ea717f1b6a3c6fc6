import { Fault } from "../models/model.ts";
import { type Fields, isFields } from "../registry/fields.ts";
import { isTooDeep, jsonIn, MAX_REPLY_DEPTH } from "../registry/json.ts";
import { compileSchema, JsonSchema, type Validator } from "../registry/json-schema.ts";
import { clear, type Guard } from "./guards.ts";
import type { Run } from "./run.ts";
import { Ending, type ModelStep, stepsOf } from "./trace.ts";

export interface OutputType {
  schema: Fields;
  validate: Validator;
}

const WITHHELD = "This reply was withheld.";

export async function openOutputType(text: string | undefined): Promise<OutputType | undefined> {
  if (text === undefined) return undefined;
  const schema = JsonSchema.parse(JSON.parse(text));
  return { schema, validate: await compileSchema(schema) };
}

/** Ends a run with the text of its last step, if the guards let it out. `declared` is an outside agent's own outcome. */
export async function conclude(
  run: Run,
  last: ModelStep,
  guards: readonly Guard[],
  type: OutputType | undefined,
  declared?: unknown,
): Promise<void> {
  const { trace } = run;
  const { text = "", stop } = last;
  const isRead = type || guards.length > 0 || text.trimStart().startsWith("{");
  const value = isRead ? jsonIn(text, JSON.parse) : undefined;
  // The guards come first: a reply that is cut off or malformed can still hold what they are there to stop.
  const clearance = await clear(run, guards, { tool: "output", args: text }, { text, output: value ?? text });
  if (clearance.kind === "held") {
    trace.outcome = "held";
    return;
  }
  if (clearance.kind !== "clear") {
    Object.assign(trace, { output: clearance.message ?? WITHHELD, outcome: "abstain" });
    return;
  }
  [trace.output, last.text] = [text, undefined];
  if (stop === "truncated") throw new Fault("truncated", "the reply was cut off at the token limit");
  if (stop === "malformed") throw new Fault("malformed", "the provider could not make the reply fit the schema");
  // The guards saw such an output as text alone, and the app would read it as JSON.
  if (isRead && value === undefined && isTooDeep(text))
    throw new Fault("malformed", `the output is nested over ${MAX_REPLY_DEPTH} levels deep`);
  const problem = type && (value === undefined ? "it is not JSON" : type.validate(value));
  if (problem) throw new Fault("malformed", `the output breaks its schema: ${problem}`);

  const said = Ending.safeParse(declared ?? (isFields(value) ? value.outcome : "finish")).data ?? "finish";
  trace.outcome = stepsOf(trace, "approval").length > 0 ? "escalate" : stop === "refused" ? "abstain" : said;
}
