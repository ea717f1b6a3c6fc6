import { pathToFileURL } from "node:url";

export type UserFunction = (...args: unknown[]) => unknown;

/** A function that a user's module exports. */
export interface ExportName {
  module: string;
  export?: string | undefined;
  /** Whether the default export will do, if there is none of that name. */
  orDefault?: boolean;
}

/** Loads a compiled entry. The result finds a function in it, or throws. */
export async function loadExports(entry: string): Promise<(name: ExportName) => UserFunction> {
  const { modules }: { modules: Record<string, Record<string, unknown>> } = await import(pathToFileURL(entry).href);
  return ({ module, export: name = "default", orDefault }) => {
    const found = modules[module]?.[name] ?? (orDefault ? modules[module]?.default : undefined);
    if (typeof found === "function") return (...args) => found(...args);
    throw new Error(`${module} has no ${name === "default" ? "default export" : `export ${name}`} that is a function`);
  };
}
