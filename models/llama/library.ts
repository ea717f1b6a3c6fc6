import type * as NodeLlamaCpp from "node-llama-cpp";
import { badInput, codeOf } from "../../registry/errors.ts";
import { LIBRARY_VERSION } from "./machine.ts";

export type Library = typeof NodeLlamaCpp;

const ADVICE = `Install it beside gate: npm install --save-exact node-llama-cpp@${LIBRARY_VERSION}`;

/** node-llama-cpp is an optional peer: it brings hundreds of megabytes that most users do not need. */
export async function loadLibrary(): Promise<Library> {
  const library = await import("node-llama-cpp").catch((error: unknown) => {
    if (codeOf(error) !== "ERR_MODULE_NOT_FOUND") throw error;
    throw badInput("llama_not_installed", `a llama bundle needs node-llama-cpp. ${ADVICE}`, error);
  });
  // Trials are stored under this version, so another build's tokens must not join them.
  const found = await library.getModuleVersion();
  if (found === LIBRARY_VERSION) return library;
  throw badInput("llama_not_installed", `gate needs node-llama-cpp ${LIBRARY_VERSION}, and found ${found}. ${ADVICE}`);
}
