// Builds dist/. Loading hundreds of small files is most of a short command's time, so dependencies are bundled in.
import { chmod, rm } from "node:fs/promises";
import { build } from "esbuild";
import { buildWeb } from "./build-web.ts";

/** Native code, or large and seldom needed. */
const EXTERNAL = ["libsql", "esbuild", "node-llama-cpp", "postgres", "pg-boss"];

await rm("dist", { recursive: true, force: true });
await build({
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
  // Bundled CommonJS packages call require for Node's own modules.
  banner: {
    js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
  },
  logLevel: "warning",
});
await chmod("dist/cli.js", 0o755);
await buildWeb();
