import { DrizzleQueryError } from "drizzle-orm/errors";
import type { SQL } from "drizzle-orm/sql";
import type * as z from "zod";
import { GateError, messageOf, outOfReach } from "../errors.ts";
import type { Engine } from "./engine.ts";

/** An engine whose rows are parsed, and whose failures are gate's own errors. */
export interface Queries extends Pick<Engine, "write" | "writeQuickly" | "items"> {
  select<T>(row: z.ZodType<T>, query: SQL): Promise<T[]>;
}

export function storeFailure(name: string, error: unknown): GateError {
  if (error instanceof GateError) return error;
  // drizzle's own message lists every parameter, prompts included.
  const cause = error instanceof DrizzleQueryError ? error.cause : error;
  return outOfReach("store_unavailable", `The store at ${name} failed: ${messageOf(cause)}`, cause);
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
