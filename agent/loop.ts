import { Fault, type ModelReply } from "../models/model.ts";
import type { Secrets } from "../models/secrets.ts";
import type { Bundle, ModelSpec } from "../registry/bundle.ts";
import { shortHash } from "../registry/digest.ts";
import { conversationOf, seenSoFar } from "./conversation.ts";
import { openGuards } from "./guards.ts";
import type { Outfit } from "./outfit.ts";
import { conclude, openOutputType } from "./output.ts";
import { type Driver, lap, type Run, spend } from "./run.ts";
import type { Service } from "./tools/services.ts";
import { readContext, settleCall } from "./tools/settle.ts";
import { openToolbox } from "./tools/toolbox.ts";
import { type ModelStep, stepsOf } from "./trace.ts";

const DEFAULT_STEPS = 10;
const DEFAULT_TOKENS = 2_000_000;
const MOST_CALLS_A_STEP = 32;

/** gate's own runtime, the same on every provider: context, then tool calls until there is an output or a limit. */
export async function openLoop(
  bundle: Bundle,
  spec: ModelSpec,
  outfit: Outfit,
  services: readonly Service[],
): Promise<Driver> {
  const { model, pricer } = await outfit.model(spec, bundle.params);
  const type = await openOutputType(bundle.output);
  const guards = await openGuards(bundle.guards ?? [], outfit);
  const toolbox = await openToolbox(bundle, outfit, services, guards);
  const retrieve =
    bundle.retrieval &&
    (await (await import("./retrieval.ts")).openRetriever(bundle.retrieval, bundle.code, outfit.read));
  const { steps: mostSteps = DEFAULT_STEPS, tokens: mostTokens = DEFAULT_TOKENS } = bundle.limits;

  // Text that comes before a tool call is not the output, and a guard has to see all of an output first.
  const canStream = toolbox.offers.length === 0 && guards.every(({ tools }) => tools);

  async function ask(run: Run, step: number): Promise<ModelStep> {
    if (step >= mostSteps) throw new Fault("step-limit", `no output after ${mostSteps} steps`);
    const { input, trace, setting } = run;
    const { maxTokens } = setting;
    const onText = canStream && setting.onText ? outfit.secrets.scrubStream(setting.onText) : undefined;
    const { system } = input;
    const messages = conversationOf(input, trace);
    const script = { input: input.fields, seen: () => seenSoFar(trace), step };
    const request = {
      system,
      messages,
      output: type?.schema,
      seed: trace.seed,
      tools: toolbox.offers,
      script,
      maxTokens,
      onText,
      templates: { system: bundle.system, prompt: bundle.prompt },
    };
    const elapsed = lap(run);
    const reply = await model.complete(request, run.stopwatch);
    const asked = stepOf(reply, shortHash(JSON.stringify([system, messages])), elapsed(), outfit.secrets);
    trace.steps.push(asked);
    spend(trace, step === 0, reply.usage, reply.usage && pricer?.(reply.usage));
    const tokens = stepsOf(trace, "model").reduce(
      (sum, { usage }) => sum + (usage ? usage.inputTokens + usage.outputTokens : 0),
      0,
    );
    if (tokens > mostTokens) throw new Fault("token-limit", `it used ${tokens} tokens, and the limit is ${mostTokens}`);
    if ((asked.calls?.length ?? 0) > MOST_CALLS_A_STEP)
      throw new Fault("step-limit", `over ${MOST_CALLS_A_STEP} calls in one step`);
    return asked;
  }

  return async (run) => {
    const { trace } = run;
    trace.engine = model.engine;
    if (trace.steps.length === 0) {
      for (const read of toolbox.reads) await readContext(run, read);
      if (retrieve) trace.steps.push(...retrieve({ ...run.input.fields, context: seenSoFar(trace).context }));
    }
    // A run that is taken up again walks through the steps that it has, and settles only what is still open.
    const earlier = stepsOf(trace, "model");
    for (let step = 0, settled = 0; ; step++) {
      const asked = earlier[step] ?? (await ask(run, step));
      if (!asked.calls) return conclude(run, asked, guards, type);
      for (const call of asked.calls) {
        if ((await settleCall(run, toolbox, call, settled++)) === "settled") continue;
        trace.outcome = "held";
        return;
      }
      if (stepsOf(trace, "tool").some(({ status }) => status === "client")) {
        Object.assign(trace, { output: "", outcome: "client" });
        return;
      }
    }
  };
}

function stepOf(reply: ModelReply, promptHash: string, latencyMs: number, secrets: Secrets): ModelStep {
  const { stop, usage, native } = reply;
  // The calls of a reply that was cut off may be only half of what the model meant.
  const hasCalls = stop === "finished" && reply.calls?.length;
  const calls = hasCalls ? JSON.parse(secrets.scrubAnswer(JSON.stringify(reply.calls))) : undefined;
  const reasoning = reply.reasoning && secrets.scrubAnswer(reply.reasoning);
  return {
    kind: "model",
    promptHash,
    stop,
    text: secrets.scrubAnswer(reply.text),
    calls,
    native,
    reasoning,
    usage,
    latencyMs,
  };
}
