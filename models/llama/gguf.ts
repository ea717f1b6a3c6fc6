import { open } from "node:fs/promises";
import { badInput } from "../../registry/errors.ts";

/** The first part's hash would say nothing about the others. */
export function refuseSplit(name: string): void {
  if (!/-\d{5}-of-(?!00001)\d{5}\.gguf(#|$)/.test(name)) return;
  const advice = "Join the parts with llama-gguf-split --merge, or choose a single file.";
  throw badInput("invalid_weights", `${name} is one part of a split model, which cannot be pinned. ${advice}`);
}

export async function requireGguf(path: string, name = path): Promise<void> {
  const file = await open(path);
  try {
    const magic = (await file.stat()).isFile() && (await file.read(Buffer.alloc(4), 0, 4, 0)).buffer.toString("latin1");
    if (magic !== "GGUF") throw badInput("invalid_weights", `${name} is not a GGUF file.`);
  } finally {
    await file.close();
  }
}

export function requireHash(found: string, wanted: string | undefined): void {
  if (!wanted || found === wanted) return;
  throw badInput("weights_changed", `the weights have SHA-256 ${found}, and ${wanted} was asked for.`);
}
