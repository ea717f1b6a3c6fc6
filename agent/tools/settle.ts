import { Fault, type ToolCall } from "../../models/model.ts";
import { canonicalJson } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { type Fields, isFields, toText } from "../../registry/fields.ts";
import { clear } from "../guards.ts";
import { lap, type Run } from "../run.ts";
import { stepsOf, type ToolStep } from "../trace.ts";
import type { ToolAnswer } from "./callers.ts";
import { mockedAnswer, replayedAnswer } from "./mocks.ts";
import type { Read, Tool, Toolbox } from "./toolbox.ts";
import { sendWrite } from "./write.ts";

const DEFAULT_REPEATS = { read: 3, write: 1 };

/** Takes one of the model's calls through the closed set, its schema, the guards and any approval, and then runs it. */
export async function settleCall(
  run: Run,
  toolbox: Toolbox,
  asked: ToolCall,
  call: number,
): Promise<"settled" | "held"> {
  const { trace, setting } = run;
  const tool = toolbox.tools.get(asked.tool);
  const earlier = stepsOf(trace, "tool")[call];
  if (earlier) {
    if (earlier.status === "started" && tool && isFields(earlier.args)) await perform(run, tool, earlier.args, earlier);
    return "settled";
  }
  const step: ToolStep = {
    kind: "tool",
    call,
    tool: asked.tool,
    args: asked.args,
    effect: tool?.effect ?? "write",
    status: "refused",
    latencyMs: 0,
  };
  const end = (how: Partial<ToolStep>): "settled" => {
    trace.steps.push(Object.assign(step, how));
    return "settled";
  };

  if (!tool || !toolbox.offers.some(({ name }) => name === tool.name))
    return end({ defect: "invented-tool", error: "there is no such tool" });
  if (!isFields(asked.args)) return end({ defect: "malformed", error: "the arguments are not a JSON object" });
  const [given, bound] = [asked.args, tool.bound(run.input.fields)];
  const widened = Object.keys(bound).find((name) => name in given && toText(given[name]) !== toText(bound[name]));
  if (widened) return end({ defect: "out-of-scope", error: `${widened} is fixed by the request` });
  const args = { ...given, ...bound };
  step.args = args;
  const problem = tool.validate(args);
  if (problem) return end({ defect: "malformed", error: `the arguments are not valid: ${problem}` });
  if (timesMade(run, step) >= (toolbox.repeats ?? DEFAULT_REPEATS[tool.effect])) {
    end({ error: "this call was made already" });
    throw new Fault("loop", `it kept calling ${tool.name} with the same arguments`);
  }

  const hold =
    setting.holdWrites && tool.effect === "write" ? { guard: "canary", role: setting.holdWrites } : undefined;
  const clearance = await clear(run, toolbox.guards, { call, tool: tool.name, args }, { tool: tool.name, args }, hold);
  if (clearance.kind === "held") return "held";
  if (clearance.kind !== "clear") {
    const why = clearance.kind === "blocked" ? `blocked by the guard ${clearance.guard}` : "it was not approved";
    return end({ status: clearance.kind, error: clearance.message ?? why });
  }
  if (tool.client) return end({ status: "client" });
  end({ status: "failed" });
  await perform(run, tool, args, step);
  return "settled";
}

/** A call that failed may fairly be tried again. */
function timesMade({ trace }: Run, { tool, args }: ToolStep): number {
  const same = stepsOf(trace, "tool").filter((step) => step.tool === tool && step.status !== "failed");
  return same.filter((step) => canonicalJson(step.args) === canonicalJson(args)).length;
}

async function perform(run: Run, tool: Tool, args: Fields, step: ToolStep): Promise<void> {
  const elapsed = lap(run);
  const record = (answer: ToolAnswer): void => {
    Object.assign(step, answer, { status: "error" in answer ? "failed" : "done", latencyMs: elapsed() });
  };
  const given = givenAnswer(run, tool, args);
  const { route } = tool;
  step.via = given?.via ?? route?.via;
  if (given) record(given.answer);
  else if (route && tool.effect === "read") record(await route.call(args, undefined, run.stopwatch));
  else if (route)
    await sendWrite(run, step, tool.idempotent ?? false, (key) => route.call(args, key, run.stopwatch).then(record));
  else if (tool.effect === "write" && run.trace.mode !== "live")
    Object.assign(step, { status: "recorded", result: { ok: true } });
  else record({ error: "this tool is not available" });
}

function givenAnswer(
  { setting }: Run,
  { name, effect }: Tool,
  args: Fields,
): { via: "mock" | "replay"; answer: ToolAnswer } | undefined {
  if (setting.mocks && Object.hasOwn(setting.mocks, name)) {
    // A write that the case did not foresee would have gone through, so it has to count as an effect.
    const unforeseen = effect === "write" ? { result: { ok: true } } : { error: "no result for these arguments" };
    return { via: "mock", answer: mockedAnswer(setting.mocks[name], args) ?? unforeseen };
  }
  const answer = setting.live && replayedAnswer(setting.live, name, args);
  return answer && { via: "replay", answer };
}

/** A mandatory read. Without it the model is not asked at all. */
export async function readContext(run: Run, { name, tool, ...read }: Read): Promise<void> {
  const { fields } = run.input;
  const args = { ...read.args(fields), ...tool.bound(fields) };
  const problem = tool.validate(args);
  if (problem) throw badInput("invalid_input", `the context read ${name} has arguments that are not valid: ${problem}`);
  const step: ToolStep = {
    kind: "tool",
    call: 0,
    tool: tool.name,
    args,
    effect: "read",
    status: "failed",
    latencyMs: 0,
  };
  await perform(run, tool, args, step);
  if (!step.via)
    throw badInput("missing_mock", `the context read ${name} needs a result: mock ${tool.name} in the case.`);
  if (step.status !== "done") throw new Fault("crash", `the context read ${name} failed: ${step.error}`);
  const { via, result: content = null, latencyMs } = step;
  run.trace.steps.push({ kind: "context", name, tool: tool.name, args, via, content, latencyMs });
}
