import { readFile, writeFile } from "node:fs/promises";
import { basename } from "node:path";
import { build } from "esbuild";

/** Builds the dashboard into dist/web: one page, and files named by their content, which a browser can keep. Gives its inputs. */
export async function buildWeb(): Promise<string[]> {
  const { metafile } = await build({
    entryPoints: ["gate/web/main.tsx", "gate/web/styles/main.css", "gate/web/icon.svg"],
    outdir: "dist/web/assets",
    entryNames: "[name]-[hash]",
    loader: { ".svg": "copy" },
    bundle: true,
    splitting: true,
    format: "esm",
    target: "es2023",
    minify: true,
    legalComments: "linked",
    metafile: true,
    logLevel: "warning",
  });
  const built = Object.entries(metafile.outputs);
  const page = (await readFile("gate/web/index.html", "utf8")).replace(/"\.\/([^"]+)"/g, (_match, name) => {
    const source = `gate/web/${name}`;
    const [path] = built.find(([, { inputs }]) => source in inputs) ?? [];
    if (!path) throw new Error(`index.html names ${name}, which was not built`);
    return `"/assets/${basename(path)}"`;
  });
  await writeFile("dist/web/index.html", page);
  return Object.keys(metafile.inputs);
}
