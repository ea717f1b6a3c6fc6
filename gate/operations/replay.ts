import { resolve } from "node:path";
import * as z from "zod";
import { Name, optionalCell } from "../../evals/cells.ts";
import { Concurrency, DEFAULT_CONCURRENCY, inParallel } from "../../evals/in-parallel.ts";
import { badInput, GateError, interrupted, locate } from "../../registry/errors.ts";
import { renamer } from "../../registry/fields.ts";
import { readRows } from "../../registry/files/rows.ts";
import { parse } from "../../registry/parse.ts";
import { count } from "../../registry/wording.ts";
import type { Gateway } from "../../stages/gateway.ts";
import type { LiveRequest } from "../../stages/router.ts";
import type { Workspace } from "../workspace.ts";
import { liveRequest, replyOf, withGateway } from "./run.ts";
import { type StatusResult, status } from "./status.ts";

export interface ReplayOptions {
  concurrency?: number | undefined;
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: { done: number; total: number }) => void) | undefined;
}

interface Counts {
  requests: number;
  /** How many each version answered. */
  served: Record<string, number>;
  held: number;
  errors: number;
  firstError: string | null;
}

export interface ReplayResult extends Counts {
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
  for await (const { fields: written, at } of readRows(files, resolve(cwd, file))) {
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
  const counts: Counts = { requests: 0, served: {}, held: 0, errors: 0, firstError: null };
  const controller = await withGateway(workspace, async (gateway) => {
    const total = await countRequests(workspace, gateway, file);
    await inParallel(recorded(workspace, file), concurrency, async ({ key, request, at }) => {
      signal?.throwIfAborted();
      const reply = await gateway.handle(key, request).then(
        ({ served, trace }) => replyOf(served, trace),
        (error: unknown) => (error instanceof GateError ? { error } : Promise.reject(error)),
      );
      if ("version" in reply) counts.served[reply.version] = (counts.served[reply.version] ?? 0) + 1;
      if ("action" in reply) counts.held += 1;
      if (reply.error) counts.errors += 1;
      if (reply.error) counts.firstError ??= `${at}: ${reply.error.message}`;
      counts.requests += 1;
      onProgress?.({ done: counts.requests, total });
    }).catch((error: unknown) => {
      throw signal?.aborted ? interrupted(`Stopped after ${count(counts.requests, "request")}.`) : error;
    });
    return gateway.controller;
  });
  const now = await status(workspace, { recount: true }, (phase) => controller.evidenceOf(phase));
  const isDead = counts.errors === counts.requests;
  return {
    ...counts,
    ...(isDead && { error: { code: "provider_failed", message: counts.firstError ?? "" } }),
    status: now,
    next: now.next,
  };
}
