import type * as NodeLlamaCpp from "node-llama-cpp";
import { badInput, codeOf } from "../../registry/errors.ts";

export type Library = typeof NodeLlamaCpp;

/** node-llama-cpp is an optional peer: it brings hundreds of megabytes that most users do not need. */
export async function loadLibrary(): Promise<Library> {
  try {
    return await import("node-llama-cpp");
  } catch (error) {
    if (codeOf(error) !== "ERR_MODULE_NOT_FOUND") throw error;
    const advice = "Install it beside gate: npm install --save-exact node-llama-cpp@3.22.3";
    throw badInput("llama_not_installed", `a llama bundle needs node-llama-cpp. ${advice}`, error);
  }
}
