import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** The path of a file that ships with gate, whether this code runs from source or from the build. */
export function packagePath(...parts: string[]): string {
  return join(dirname(createRequire(import.meta.url).resolve("gate/package.json")), ...parts);
}
