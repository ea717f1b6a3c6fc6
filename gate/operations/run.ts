import * as z from "zod";
import { Messages } from "../../agent/input.ts";
import { stepsOf, type Trace } from "../../agent/trace.ts";
import { structuredCell } from "../../evals/cells.ts";
import type { Fields } from "../../registry/fields.ts";
import { parse } from "../../registry/parse.ts";
import type { Version } from "../../registry/versions.ts";
import { abbreviate } from "../../registry/wording.ts";
import { Gateway } from "../../stages/gateway.ts";
import type { LiveRequest } from "../../stages/router.ts";
import type { Workspace } from "../workspace.ts";

/** A run's reply, as apps get it. */
export interface RunReply extends Version {
  id: string;
  output: string | null;
  outcome: NonNullable<Trace["outcome"]>;
  /** When it ended in calls of client tools. */
  calls?: { id: string; tool: string; args: unknown }[];
  /** When it waits for a person: what `approve` takes. */
  action?: { id: string; role: string; tool: string };
  error?: { code: string; message: string };
}

export function replyOf({ version, digest }: Version, trace: Trace): RunReply {
  const { id, output, outcome = "fault", fault } = trace;
  const reply: RunReply = { id, output, version, digest, outcome };
  if (fault) reply.error = { code: fault.label, message: fault.message };
  const asked = outcome === "held" && stepsOf(trace, "approval").at(-1);
  if (asked) reply.action = { id: abbreviate(asked.action), role: asked.role, tool: asked.tool };
  if (outcome === "client") {
    const ids = stepsOf(trace, "model").flatMap(({ calls = [] }) => calls.map((call) => call.id));
    const handed = stepsOf(trace, "tool").filter((step) => step.status === "client");
    reply.calls = handed.map(({ call, tool, args }) => ({ id: ids[call] ?? String(call), tool, args }));
  }
  return reply;
}

const Conversation = z.object({ messages: structuredCell(Messages) });

/** A request in the case format. */
export function liveRequest(fields: Fields, where: string): LiveRequest {
  const request = {
    fields,
    messages: fields.messages === undefined ? undefined : parse(Conversation, fields, where).messages,
  };
  return { fields, requestFor: () => request };
}

export async function withGateway<T>(workspace: Workspace, work: (gateway: Gateway) => Promise<T>): Promise<T> {
  const gateway = await Gateway.open(workspace);
  try {
    return await work(gateway);
  } finally {
    await gateway.close(0);
  }
}

export interface RunResult extends RunReply {
  trace: Trace;
  next: string;
}

export function afterRun(reply: RunReply, trace: Trace): RunResult {
  return { ...reply, trace, next: reply.action ? `gate approve ${reply.action.id}` : "gate status" };
}

/** One live request, through the router. */
export function run(
  workspace: Workspace,
  input: Fields,
  options: { key?: string | undefined } = {},
): Promise<RunResult> {
  return withGateway(workspace, async (gateway) => {
    const { served, trace } = await gateway.handle(options.key, {
      ...liveRequest(input, "the input"),
      isPatient: true,
    });
    return afterRun(replyOf(served, trace), trace);
  });
}
