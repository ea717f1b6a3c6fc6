import { isAbsolute, relative, resolve } from "node:path";
import type { Command } from "./agent-parts.ts";
import { badInput } from "./errors.ts";
import type { Origin } from "./files/named.ts";

const SCRIPT = /\.(py|[cm]?[jt]s|sh|rb|php|jar)$/i;
/** A program among installed packages does not work apart from them. */
const INSTALLED = /(^|[\\/])(node_modules|site-packages|\.?venv)[\\/]/;

/** The files that commands name. They are registered too, since a command runs among the registered copies. */
export async function filesNamedBy(commands: readonly Command[], { source, folder }: Origin): Promise<string[]> {
  const files: string[] = [];
  for (const [index, word] of commands.flatMap((command) => [...command.entries()])) {
    if (isAbsolute(word)) {
      const isOwn = SCRIPT.test(word) || (index > 0 && !relative(folder, word).startsWith(".."));
      if (isOwn && !INSTALLED.test(word))
        throw badInput("invalid_input", `${word} would run from the working tree. Name it by a relative path.`);
    } else if (
      (index > 0 || (/[\\/]/.test(word) && !INSTALLED.test(word))) &&
      !/[\n\0]/.test(word) &&
      (await source.has(resolve(folder, word)))
    ) {
      files.push(word);
    }
  }
  return files;
}
