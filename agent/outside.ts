import * as z from "zod";
import { excerpt, statusFailure } from "../models/http-failure.ts";
import { Fault, ProviderError } from "../models/model.ts";
import type { Stopwatch } from "../models/stopwatch.ts";
import type { RunSpec } from "../registry/agent-parts.ts";
import type { Bundle, Registered } from "../registry/bundle.ts";
import { messageOf, outOfReach } from "../registry/errors.ts";
import { type Fields, isFields, toText } from "../registry/fields.ts";
import { jsonIn } from "../registry/json.ts";
import { parse } from "../registry/parse.ts";
import { clip, quote } from "../registry/wording.ts";
import { approvalFor } from "./approval.ts";
import { openGuards } from "./guards.ts";
import type { Outfit } from "./outfit.ts";
import { conclude, openOutputType } from "./output.ts";
import { addReportedSteps, OutsideReply, withoutNulls } from "./outside-reply.ts";
import { type Driver, lap, type Run, spend } from "./run.ts";
import { sendWrite } from "./tools/write.ts";
import { Ending, type ModelStep, stepsOf, type ToolStep } from "./trace.ts";

type Transport = (input: Fields, context: Fields, stopwatch: Stopwatch) => Promise<unknown>;

const MOST_APPROVALS = 10;

/** Where the conversation with the agent stands, as it is kept in the trace. */
const Turn = z.object({
  reply: z.object({ approval: OutsideReply.shape.approval, state: z.unknown().optional(), outcome: Ending.optional() }),
  call: z.int(),
});

/** An agent that a team already has. gate cannot see into it, so it tells it the mode and records what it reports. */
export async function openOutside({ bundle, digest }: Registered, spec: RunSpec, outfit: Outfit): Promise<Driver> {
  const send = await transportFor(spec, outfit);
  const type = await openOutputType(bundle.output);
  const guards = await openGuards(bundle.guards ?? [], outfit);
  const retry = outfit.retrier(digest);

  async function ask(run: Run, more: Fields, approved?: ToolStep): Promise<void> {
    const { input, trace, setting, stopwatch } = run;
    const prompts = { system: input.system, ...(input.messages.length > 0 && { messages: input.messages }) };
    const context = { mode: trace.mode, runId: trace.id, seed: trace.seed, mocks: setting.mocks, ...prompts, ...more };
    const attempt = async (): Promise<OutsideReply> => readReply(await send(input.fields, context, stopwatch));
    const reply = await (mayRepeat(bundle, run) ? retry(stopwatch, attempt) : attempt()).catch((error: unknown) => {
      // Whatever it did before it crashed or ran out of time goes unreported.
      trace.opaque = true;
      throw error;
    });
    const isFirst = trace.state === undefined;
    if (!reply.steps) trace.opaque = true;
    addReportedSteps(trace, reply.steps ?? [], approved);
    spend(trace, isFirst, reply.usage, reply.costUsd);
    const { approval, state, outcome } = reply;
    if (!approval) trace.steps.push({ kind: "model", stop: "output", text: toText(reply.output), latencyMs: 0 });
    trace.state = { reply: { approval, state, outcome }, call: stepsOf(trace, "tool").length };
  }

  return async (run) => {
    const { trace } = run;
    if (trace.state === undefined) await ask(run, {});
    for (let turn = Turn.parse(trace.state); turn.reply.approval; turn = Turn.parse(trace.state)) {
      const { reply, call } = turn;
      const { tool, args, role, idempotent = false } = turn.reply.approval;
      if (stepsOf(trace, "approval").length > MOST_APPROVALS) throw new Fault("loop", "it kept asking for approvals");
      const { decision } = approvalFor(run, { call, tool, args }, { guard: "agent", role });
      if (decision === "pending") {
        trace.outcome = "held";
        return;
      }
      const started = stepsOf(trace, "tool")[call];
      const step: ToolStep = started ?? {
        kind: "tool",
        call,
        tool,
        args,
        effect: "write",
        status: "unapproved",
        latencyMs: 0,
      };
      if (!started) trace.steps.push(step);
      const goOn = (idempotencyKey?: string): Promise<void> =>
        ask(
          run,
          { state: reply.state, approval: { tool, args, approved: decision === "approved", idempotencyKey } },
          idempotencyKey ? step : undefined,
        );
      if (decision !== "approved") await goOn();
      else {
        const elapsed = lap(run);
        await sendWrite(run, step, idempotent, async (key) => {
          await goOn(key);
          const done = trace.mode === "live" ? "done" : "recorded";
          Object.assign(step, { status: step.error === undefined ? done : "failed", latencyMs: elapsed() });
        });
      }
    }
    const last: ModelStep | undefined = stepsOf(trace, "model").at(-1);
    if (last)
      await conclude(run, last, guards, type, Turn.parse(trace.state).reply.outcome).finally(() => tidy(run, last));
  };
}

/** A live agent that can write may have done so before it failed. */
function mayRepeat({ effects }: Bundle, { trace }: Run): boolean {
  return trace.mode !== "live" || effects === "none";
}

/** The step that carried the output is gate's own, and stays only while it holds text that did not get out. */
function tidy({ trace }: Run, last: ModelStep): void {
  if (trace.outcome !== "held") trace.state = undefined;
  if (last.text === undefined) trace.steps.splice(trace.steps.indexOf(last), 1);
}

function readReply(returned: unknown): OutsideReply {
  if (isFields(returned) && returned.unavailable) {
    const waitMs = typeof returned.retryAfterMs === "number" ? returned.retryAfterMs : undefined;
    const message = `the agent's provider was unavailable: ${clip(toText(returned.unavailable), 300)}`;
    throw new ProviderError(waitMs === undefined ? "transient" : "rateLimited", message, waitMs);
  }
  if (isFields(returned) && returned.error != null) throw new Fault("crash", clip(toText(returned.error), 500));
  try {
    return parse(OutsideReply, withoutNulls(returned) ?? null, "the agent's reply");
  } catch (error) {
    throw new Fault("crash", messageOf(error));
  }
}

async function transportFor(
  { module, export: name, command, url = "", headers, revision = "" }: RunSpec,
  outfit: Outfit,
): Promise<Transport> {
  if (module) return (input, context, stopwatch) => outfit.call({ module, export: name }, [input, context], stopwatch);
  if (command) {
    const program = await outfit.program(command);
    return (input, context, stopwatch) => program.ask({ input, context }, stopwatch);
  }
  const peer = { address: url, secrets: outfit.secrets };
  const call = { url: outfit.url(url), method: "POST", headers: outfit.headers(headers) };
  const http = await outfit.http();
  const revisions = outfit.revisionsAt(call.url).add(revision);
  return async (input, context, stopwatch) => {
    const request = { ...call, body: JSON.stringify({ input, context: { ...context, revision } }) };
    const { status, body, header } = await stopwatch.time((stop) => http.send(peer, request, stop));
    // A 500 is the agent's own crash. The other failures are those of the way to it.
    if (status === 500) throw new Fault("crash", `${url} answered 500: ${excerpt(peer, body)}`);
    if (status !== 200) throw statusFailure(peer, status, body, header);
    const reply = jsonIn(outfit.secrets.scrubAnswer(body));
    if (!isFields(reply) || reply.unavailable || toText(reply.revision) === revision) return reply;
    if (reply.revision == null && revisions.size === 1) return reply;
    // One deployment that answered for both bundles would make any change look harmless.
    const problem =
      reply.revision == null
        ? "is the address of two revisions, so each reply has to name its revision"
        : `serves ${quote(toText(reply.revision))}, and the bundle is ${quote(revision)}`;
    throw outOfReach("wrong_revision", `${url} ${problem}.`);
  };
}
