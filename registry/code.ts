import { existsSync, realpathSync } from "node:fs";
import { dirname, extname, relative, resolve, sep } from "node:path";
import type { Loader, OnLoadResult, Plugin } from "esbuild";
import * as z from "zod";
import { bytesObject, Digest, type StoredObject } from "./digest.ts";
import { badInput, messageOf } from "./errors.ts";
import type { Source } from "./files/source.ts";
import { filesFor } from "./files/source.ts";
import { MB, readBytes, readText } from "./files/text.ts";

/** Files by their path below a common folder, each as the digest of its content. */
export const Code = z.record(z.string(), Digest);
export type Code = z.infer<typeof Code>;

export interface CapturedCode {
  code: Code;
  objects: StoredObject[];
  /** The path in `code` of a file or folder that was named relative to the naming file. */
  pathOf(named: string): string;
  /** The paths in `code` that one of the patterns matched. */
  matchesOf(pattern: string): string[];
}

const MAX_FILE_BYTES = 64 * MB;
/** Text whose line endings depend on the checkout, and so must not count. */
const TEXT_FILE = /\.(md|txt|py|sh|ya?ml|toml|lock|jsonl|html|sql)$/i;
const LOADERS: Record<string, Loader> = {
  ".js": "js",
  ".mjs": "js",
  ".cjs": "js",
  ".ts": "ts",
  ".mts": "ts",
  ".cts": "ts",
  ".jsx": "jsx",
  ".tsx": "tsx",
  ".json": "json",
};

export function loaderFor(path: string): Loader {
  return LOADERS[extname(path)] ?? "text";
}

/** Copies `modules`, every file that they import by a relative path, and the files that `patterns` match. */
export async function captureCode(
  source: Source,
  folder: string,
  modules: readonly string[],
  patterns: readonly string[] = [],
): Promise<CapturedCode> {
  const contents = new Map<string, Uint8Array>();
  const read = async (path: string): Promise<Uint8Array> => {
    const body = contents.get(path) ?? (await readContent(source, path));
    contents.set(path, body);
    return body;
  };
  const matches = new Map<string, string[]>();
  for (const pattern of patterns) {
    const paths = await filesFor(source, pattern, folder);
    matches.set(pattern, paths);
    if (paths.length === 0)
      throw badInput("file_not_found", `${source.name(resolve(folder, pattern))} matches no file.`);
    for (const path of paths) await read(resolve(path));
  }
  const entries = [...new Set(modules.map((module) => resolve(folder, module)))];
  for (const entry of entries) await read(entry);
  if (entries.length > 0) await followImports(source, entries, read);

  let root = folder;
  for (const path of contents.keys()) while (relative(root, path).split(sep)[0] === "..") root = dirname(root);
  const pathOf = (named: string): string => relative(root, resolve(folder, named)).split(sep).join("/");
  const files = [...contents].map(([path, body]) => [pathOf(path), bytesObject(body)] as const);
  return {
    code: Object.fromEntries(files.map(([path, object]) => [path, object.digest])),
    objects: files.map(([, object]) => object),
    pathOf,
    matchesOf: (pattern) => matches.get(pattern)?.map(pathOf) ?? [],
  };
}

async function readContent(source: Source, path: string): Promise<Uint8Array> {
  if (!(extname(path) in LOADERS) && !TEXT_FILE.test(path)) return readBytes(source, path, MAX_FILE_BYTES);
  return Buffer.from(await readText(source, path, MAX_FILE_BYTES));
}

async function followImports(
  source: Source,
  entryPoints: string[],
  read: (path: string) => Promise<Uint8Array>,
): Promise<void> {
  const refused = (text: string): OnLoadResult => ({ errors: [{ text }] });
  const fromSource: Plugin = {
    name: "source",
    setup(build) {
      build.onResolve({ filter: /./ }, async ({ path, importer, kind }) => {
        if (kind === "entry-point") return { path, namespace: "source" };
        if (/^([/#]|file:|[A-Za-z]:[\\/])/.test(path)) return refused(`import "${path}" by a relative path.`);
        if (!path.startsWith(".")) {
          if (!isLinkedPackage(dirname(importer), path)) return { path, external: true };
          return refused(
            `"${path}" is a link to a working tree, which no digest covers. Import it by a relative path.`,
          );
        }
        for (const file of spellings(resolve(dirname(importer), path))) {
          if (await source.has(file)) return { path: file, namespace: "source" };
        }
        return refused(`it imports "${path}", which does not exist.`);
      });
      build.onLoad({ filter: /./ }, ({ path }) =>
        read(path).then(
          (contents) => ({ contents, loader: loaderFor(path) }),
          (error: unknown) => refused(messageOf(error)),
        ),
      );
    },
  };
  const { build } = await import("esbuild");
  const settings = { bundle: true, write: false, format: "esm", platform: "node", logLevel: "silent" } as const;
  const named = entryPoints.map((path, index) => ({ in: path, out: String(index) }));
  await build({ ...settings, entryPoints: named, outdir: "out", plugins: [fromSource] }).catch((error: unknown) => {
    const [first] = BuildFailure.safeParse(error).data?.errors ?? [];
    const at =
      first?.location && `${source.name(first.location.file.replace(/^source:/, ""))}:${first.location.line}: `;
    throw badInput("invalid_module", `${at ?? ""}${first?.text ?? messageOf(error)}`, error);
  });
}

/** A workspace's own package is code that changes, though it is imported like one that is installed. */
function isLinkedPackage(folder: string, specifier: string): boolean {
  const path = resolve(folder, "node_modules", /^(@[^/]+\/)?[^/]+/.exec(specifier)?.[0] ?? specifier);
  if (existsSync(path)) return !realpathSync(path).split(sep).includes("node_modules");
  return dirname(folder) !== folder && isLinkedPackage(dirname(folder), specifier);
}

const BuildFailure = z.object({
  errors: z.array(z.object({ text: z.string(), location: z.object({ file: z.string(), line: z.int() }).nullable() })),
});

/** The files that an import may mean, in the order in which esbuild tries them when the copy is run. */
function spellings(path: string): string[] {
  const endings = [".tsx", ".ts", ".jsx", ".js", ".json"];
  const typed = path.replace(/\.([cm]?)js$/, ".$1ts");
  return [path, ...endings.map((end) => path + end), typed, ...endings.map((end) => resolve(path, `index${end}`))];
}
