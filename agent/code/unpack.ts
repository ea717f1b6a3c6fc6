import { existsSync } from "node:fs";
import { mkdir, readFile, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Plugin } from "esbuild";
import { type Code, loaderFor } from "../../registry/code.ts";
import { canonicalJson, digestOf, shortHash } from "../../registry/digest.ts";
import { outOfReach } from "../../registry/errors.ts";
import { replaceFile } from "../../registry/files/replace.ts";

/** Where registered code is laid out to run. It is inside the project, so that the project's packages resolve. */
export interface CodeCache {
  stateFolder: string;
  read(digest: string): Promise<Uint8Array>;
}

export interface Unpacked {
  root: string;
  /** One JavaScript file that exports `modules`, each by its path. */
  entry: string;
}

/**
 * Writes the registered copy of some code to disk, and compiles its `modules`. Both are skipped when already done.
 * Each `install` command gets a copy of its own, since it decides the packages there.
 */
export async function unpack(
  cache: CodeCache,
  code: Code,
  modules: readonly string[],
  install: readonly string[] = [],
): Promise<Unpacked> {
  const home = join(cache.stateFolder, "code", shortHash(canonicalJson([code, modules, install])));
  await mkdir(join(home, "files"), { recursive: true });
  // Without a package.json of its own, the copy could import the working tree through the project's.
  if (!existsSync(join(home, "package.json"))) await replaceFile(join(home, "package.json"), "{}");
  const root = await realpath(join(home, "files"));
  for (const [name, digest] of Object.entries(code)) {
    if (name.split(/[\\/]/).includes("..")) throw outOfReach("store_corrupt", `A stored file has the path ${name}.`);
    const path = join(root, name);
    if (!existsSync(path) || digestOf(await readFile(path)) !== digest)
      await replaceFile(path, await cache.read(digest), 0o700);
  }
  // The compiled file knows where it is, so a project that has moved compiles again.
  const entry = join(root, `.gate-${shortHash(root)}.mjs`);
  if (modules.length > 0 && !existsSync(entry)) await replaceFile(entry, await compile(root, modules));
  return { root, entry };
}

async function compile(root: string, modules: readonly string[]): Promise<string> {
  const { build, transform } = await import("esbuild");
  const keepLocations: Plugin = {
    name: "locations",
    setup(bundler) {
      bundler.onLoad({ filter: /./ }, async ({ path }) => {
        const [contents, loader] = [await readFile(path, "utf8"), loaderFor(path)];
        if (loader === "json" || loader === "text") return { contents, loader };
        const [url, file, folder] = [pathToFileURL(path).href, path, dirname(path)].map((text) => JSON.stringify(text));
        const locations = { "import.meta.url": url, "import.meta.filename": file, "import.meta.dirname": folder };
        const define = Object.fromEntries(
          Object.entries({ ...locations, __filename: file, __dirname: folder }).map(([name, to]) => [name, `${to}`]),
        );
        return { contents: (await transform(contents, { loader, define, target: "node20" })).code };
      });
    },
  };
  const imports = modules.map((path, index) => `import * as m${index} from ${JSON.stringify(`./${path}`)};`);
  const table = modules.map((path, index) => `${JSON.stringify(path)}: m${index}`);
  const { outputFiles } = await build({
    stdin: { contents: `${imports.join("")} export const modules = { ${table.join(", ")} };`, resolveDir: root },
    banner: { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' },
    absWorkingDir: root,
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    tsconfigRaw: {},
    write: false,
    logLevel: "silent",
    plugins: [keepLocations],
  });
  return outputFiles.map(({ text }) => text).join("");
}
