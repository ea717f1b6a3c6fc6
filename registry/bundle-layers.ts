import { dirname, isAbsolute, posix, relative, resolve, sep } from "node:path";
import type { Command } from "./agent-parts.ts";
import { BundleFile, BundleLayer } from "./bundle-format.ts";
import { badInput } from "./errors.ts";
import { isFields } from "./fields.ts";
import type { Source } from "./files/source.ts";
import { readYaml } from "./files/yaml.ts";
import { parse } from "./parse.ts";

/** The keys that one file gives to a bundle. */
interface Layer {
  folder: string;
  keys: Partial<BundleFile>;
}

/** A bundle file and those that it `extends`, as the one file that could have been written in `folder` instead. */
export async function flattenBundle(source: Source, path: string): Promise<{ file: BundleFile; folder: string }> {
  const layers = await readLayers(source, path, [], new Set());
  // A command's words cannot be told from paths, so it stays where it was written and all else is moved to it.
  const homes = new Set(layers.filter(({ keys }) => commandsOf(keys).length > 0).map(({ folder }) => folder));
  if (homes.size > 1) {
    const advice = "A bundle's commands all start in one folder, so name them in files of the same folder.";
    throw badInput("invalid_input", `${source.name(path)}: its commands come from different folders. ${advice}`);
  }
  const [folder = dirname(path)] = homes;
  return { folder, file: Object.assign(BundleFile.parse({}), ...layers.map((layer) => movedTo(folder, layer))) };
}

export function commandsOf({ run, install, tools = [] }: Partial<BundleFile>): Command[] {
  return [run?.command, install, ...tools.map(({ mcp }) => mcp?.command)].filter((command) => command !== undefined);
}

async function readLayers(source: Source, path: string, above: string[], replaced: Set<string>): Promise<Layer[]> {
  if (above.includes(path)) {
    const circle = [...above, path].map((file) => source.name(file)).join(" extends ");
    throw badInput("invalid_input", `${circle}, which goes in a circle.`);
  }
  const { value } = await readYaml(source, path, "settings");
  const { extends: base, ...parsed } = parse(BundleLayer, value, source.name(path));
  // A default is not something that the file says, and must not replace what its base says.
  const written = Object.keys(isFields(value) ? value : {});
  const keys = Object.entries(parsed).filter(([key]) => written.includes(key) && !replaced.has(key));
  const layer = { folder: dirname(path), keys: Object.fromEntries(keys) };
  if (base === undefined) return [layer];
  const basePath = resolve(layer.folder, base);
  return [layer, ...(await readLayers(source, basePath, [...above, path], new Set([...replaced, ...written])))];
}

/** A layer's keys, with each file named as it would be from `target`. */
function movedTo(target: string, { folder, keys }: Layer): Partial<BundleFile> {
  const way = relative(target, folder).split(sep).join("/");
  if (!way) return keys;
  const move = (path: string): string => (isAbsolute(path) ? path : posix.join(way, path));
  const named = <T>(part: T): T => {
    if (!isFields(part)) return part;
    const paths = Object.entries(part).filter(([key]) => key === "file" || key === "module");
    return { ...part, ...Object.fromEntries(paths.map(([key, to]) => [key, typeof to === "string" ? move(to) : to])) };
  };
  const { model, run, system, prompt, output, files, retrieval, tools, guards } = keys;
  const moved: Partial<BundleFile> = {
    model: named(model),
    run: named(run),
    system: named(system),
    prompt: named(prompt),
    output: named(output),
    files: files?.map(move),
    retrieval: retrieval && { ...retrieval, documents: retrieval.documents.map(move) },
    tools: tools?.map((tool) => ({ ...named(tool), parameters: named(tool.parameters) })),
    guards: guards?.map(({ classifier, ...guard }) => ({
      ...named(guard),
      classifier: classifier && { model: named(classifier.model), question: named(classifier.question) },
    })),
  };
  return { ...keys, ...Object.fromEntries(Object.entries(moved).filter(([key]) => key in keys)) };
}
