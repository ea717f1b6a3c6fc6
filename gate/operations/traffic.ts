import { resolve } from "node:path";
import * as z from "zod";
import { Messages } from "../../agent/input.ts";
import { stepsOf, type Trace } from "../../agent/trace.ts";
import { Name, optionalCell, structuredCell } from "../../evals/cells.ts";
import { Concurrency, DEFAULT_CONCURRENCY } from "../../evals/in-parallel.ts";
import { abbreviate } from "../../registry/digest.ts";
import { badInput, GateError, locate } from "../../registry/errors.ts";
import { type Fields, isBlank, renamer } from "../../registry/fields.ts";
import { readRows } from "../../registry/files/rows.ts";
import { parse } from "../../registry/parse.ts";
import type { Version } from "../../registry/versions.ts";
import { Gateway } from "../../stages/gateway.ts";
import type { LiveRequest } from "../../stages/router.ts";
import type { Workspace } from "../workspace.ts";
import { type StatusResult, status } from "./status.ts";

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

async function withGateway<T>(workspace: Workspace, work: (gateway: Gateway) => Promise<T>): Promise<T> {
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

export interface ReplayOptions {
  concurrency?: number | undefined;
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: { done: number; total: number }) => void) | undefined;
}

export interface ReplayResult {
  requests: number;
  /** How many each version answered. */
  served: Record<string, number>;
  held: number;
  errors: number;
  firstError: string | null;
  /** Set when no request got an answer. */
  error?: { code: string; message: string };
  status: StatusResult;
  next: string;
}

const Keyed = z.object({ key: optionalCell(Name) });

async function* recorded(
  { files, cwd, project }: Workspace,
  file: string,
): AsyncGenerator<{ key: string | undefined; request: LiveRequest; at: string }> {
  const rename = renamer({ key: "key", messages: "messages", ...project.suite.columns });
  for await (const { fields: written, at } of await readRows(files, resolve(cwd, file))) {
    if (Object.values(written).every(isBlank)) continue;
    const fields = rename(written);
    yield { key: parse(Keyed, fields, at).key, request: { ...liveRequest(fields, at), isPatient: true }, at };
  }
}

/** Every row is read before any is sent, so that a bad one does not leave the effects of half a file. */
async function countRequests(workspace: Workspace, gateway: Gateway, file: string): Promise<number> {
  let total = 0;
  for await (const { request, at } of recorded(workspace, file)) {
    try {
      const { served } = gateway.route(undefined, request.fields);
      served.reader.read(request.requestFor(served));
    } catch (error) {
      throw locate(error, at);
    }
    total += 1;
  }
  if (total === 0) throw badInput("no_cases", `${file} has no requests.`);
  return total;
}

/** Sends recorded requests through the router, as live traffic: their writes are real. */
export async function replay(workspace: Workspace, file: string, options: ReplayOptions = {}): Promise<ReplayResult> {
  const { concurrency = DEFAULT_CONCURRENCY, signal, onProgress } = options;
  parse(Concurrency, concurrency, "concurrency");
  const counts = {
    requests: 0,
    served: {} as Record<string, number>,
    held: 0,
    errors: 0,
    firstError: null as string | null,
  };
  await withGateway(workspace, async (gateway) => {
    const total = await countRequests(workspace, gateway, file);
    const rows = recorded(workspace, file);
    const work = async (): Promise<void> => {
      for await (const { key, request, at } of rows) {
        if (signal?.aborted) return;
        const reply = await gateway.handle(key, request).then(
          ({ served, trace }) => replyOf(served, trace),
          (error: unknown) => (error instanceof GateError ? { error } : Promise.reject(error)),
        );
        if ("version" in reply) counts.served[reply.version] = (counts.served[reply.version] ?? 0) + 1;
        if ("action" in reply) counts.held += 1;
        if (reply.error)
          [counts.errors, counts.firstError] = [
            counts.errors + 1,
            counts.firstError ?? `${at}: ${reply.error.message}`,
          ];
        onProgress?.({ done: ++counts.requests, total });
      }
    };
    await Promise.all(Array.from({ length: concurrency }, work));
  });
  if (signal?.aborted) throw new GateError("environment", "interrupted", `Stopped after ${counts.requests} requests.`);
  const now = await status(workspace, { recount: true });
  const isDead = counts.errors === counts.requests;
  return {
    ...counts,
    ...(isDead && { error: { code: "provider_failed", message: counts.firstError ?? "" } }),
    status: now,
    next: now.next,
  };
}
