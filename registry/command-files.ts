import { isAbsolute, relative, resolve } from "node:path";
import type { Command } from "./agent-parts.ts";
import { badInput } from "./errors.ts";
import type { Origin } from "./files/named.ts";

/** The files that commands name. They are registered too, since a command runs among the registered copies. */
export async function filesNamedBy(commands: readonly Command[], { source, folder }: Origin): Promise<string[]> {
  const files: string[] = [];
  for (const [index, word] of commands.flatMap((command) => [...command.entries()])) {
    if (isAbsolute(word)) {
      const isOwn = !relative(folder, word).startsWith("..") && index > 0;
      if (isOwn)
        throw badInput("invalid_input", `${word} would run from the working tree. Name it by a relative path.`);
    } else if ((index > 0 || /[\\/]/.test(word)) && !/[\n\0]/.test(word) && (await source.has(resolve(folder, word)))) {
      files.push(word);
    }
  }
  return files;
}
