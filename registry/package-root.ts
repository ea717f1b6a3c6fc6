import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const load = createRequire(import.meta.url);

export const VERSION: string = load("gate/package.json").version;

/** The path of a file that ships with gate, whether this code runs from source or from the build. */
export function packagePath(...parts: string[]): string {
  return join(dirname(load.resolve("gate/package.json")), ...parts);
}
