// Builds dist/. Loading hundreds of small files is most of a short command's time, so dependencies are bundled in.
import { chmod, mkdir, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";
import { buildWeb } from "./build-web.ts";
import { licencesOf } from "./licences.ts";

/** Native code, or large and seldom needed. */
const EXTERNAL = ["libsql", "esbuild", "node-llama-cpp", "postgres", "pg-boss"];

/** Bundled CommonJS packages call require for Node's own modules. */
const REQUIRE =
  'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);';

await rm("dist", { recursive: true, force: true });
const { outputFiles, metafile } = await build({
  entryPoints: {
    cli: "gate/cli/main.ts",
    index: "gate/index.ts",
    client: "gate/client.ts",
    host: "agent/code/host.ts",
  },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  external: EXTERNAL,
  minify: true,
  sourcemap: "linked",
  sourcesContent: false,
  legalComments: "linked",
  banner: { js: REQUIRE },
  write: false,
  metafile: true,
  logLevel: "warning",
});
await mkdir("dist/chunks", { recursive: true });
for (const { path, text } of outputFiles) {
  // Few chunks need it, and each would pay for it as it loads. Its line stays, for the source map.
  const bare = text.replace(REQUIRE, "");
  await writeFile(path, /\brequire\b/.test(bare) ? text : bare);
}
await chmod("dist/cli.js", 0o755);
const inputs = [...Object.keys(metafile.inputs), ...(await buildWeb())];
await writeFile("dist/THIRD-PARTY-LICENCES.txt", licencesOf(inputs));
