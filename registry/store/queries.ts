import { DrizzleQueryError } from "drizzle-orm/errors";
import type { SQL } from "drizzle-orm/sql";
import type * as z from "zod";
import { codeOf, GateError, messageOf, outOfReach } from "../errors.ts";
import type { Engine } from "./engine.ts";

const DROPPED = ["CONNECTION_CLOSED", "ECONNRESET", "EPIPE"];
/** The driver does not pass on a server's last words, such as that its disk is full. */
const SERVER_STOPPED =
  "the server dropped the connection. It may have restarted or run out of disk: see its log, then run this again.";

/** An engine whose rows are parsed, and whose failures are gate's own errors. */
export interface Queries extends Pick<Engine, "write" | "writeQuickly" | "items"> {
  select<T>(row: z.ZodType<T>, query: SQL): Promise<T[]>;
}

export function storeFailure(name: string, error: unknown): GateError {
  if (error instanceof GateError) return error;
  // drizzle's own message lists every parameter, prompts included.
  const cause = error instanceof DrizzleQueryError ? error.cause : error;
  const problem = DROPPED.includes(String(codeOf(cause))) ? SERVER_STOPPED : messageOf(cause);
  return outOfReach("store_unavailable", `The store at ${name} failed: ${problem}`, cause);
}

export function queriesOn(engine: Engine): Queries {
  const fail = (error: unknown): never => {
    throw storeFailure(engine.name, error);
  };
  return {
    write: (query) => engine.write(query).catch(fail),
    writeQuickly: (query) => engine.writeQuickly(query).catch(fail),
    select: async (row, query) => (await engine.select(query).catch(fail)).map((found) => row.parse(found)),
    items: engine.items,
  };
}
