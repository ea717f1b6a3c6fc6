import type { ToolSpec } from "./agent-parts.ts";
import type { Bundle, GuardSpec } from "./bundle.ts";
import { modelsOf, responderOf } from "./bundle.ts";
import type { BundleFile } from "./bundle-format.ts";
import { commandsOf, flattenBundle } from "./bundle-layers.ts";
import { checkBundleFile, refuseAnswerLeak, visibleFields } from "./bundle-rules.ts";
import { captureCode } from "./code.ts";
import { filesNamedBy } from "./command-files.ts";
import { jsonObject, type StoredObject } from "./digest.ts";
import { badInput, locate } from "./errors.ts";
import { inlineSchema, inlineText, type Origin } from "./files/named.ts";
import type { Source } from "./files/source.ts";
import { compileSchema } from "./json-schema.ts";
import { type Packing, type PinWeights, packModel } from "./read-model.ts";

/** A bundle, and every object that must be stored for it to run. */
export interface Packed {
  digest: string;
  bundle: Bundle;
  objects: StoredObject[];
}

export async function readBundle(source: Source, path: string, pinWeights: PinWeights): Promise<Packed> {
  const { file, folder } = await flattenBundle(source, path);
  try {
    await checkBundleFile(file);
    return await pack(file, { source, folder }, pinWeights);
  } catch (error) {
    throw locate(error, source.name(path));
  }
}

async function pack(file: BundleFile, origin: Origin, pinWeights: PinWeights): Promise<Packed> {
  const { description: _forPeople, files, model, run, retrieval, tools = [], guards = [], ...plain } = file;
  const modules = [
    ...[run, ...tools, ...guards].map((part) => part?.module),
    ...modelsOf(file).map(responderOf),
  ].filter((module) => module !== undefined);
  const commands = commandsOf(file);
  const patterns = [...files, ...(retrieval?.documents ?? []), ...(await filesNamedBy(commands, origin))];
  const captured = await captureCode(origin.source, origin.folder, modules, patterns);
  const packing = { ...origin, captured, pinWeights };
  const { code, objects, pathOf, matchesOf } = captured;

  const bundle: Bundle = {
    ...plain,
    run: run && { ...run, module: run.module && pathOf(run.module) },
    system: file.system && (await inlineText(origin, file.system)),
    prompt: file.prompt && (await inlineText(origin, file.prompt)),
    output: await schemaText(origin, file.output),
    inputs: [...new Set(file.inputs)].sort(),
    retrieval: retrieval && { ...retrieval, documents: [...new Set(retrieval.documents.flatMap(matchesOf))].sort() },
    tools: file.tools && (await Promise.all(tools.map((tool) => packTool(tool, packing)))),
    guards: file.guards && (await Promise.all(guards.map((guard) => packGuard(guard, packing)))),
    deterministic: file.deterministic ?? (model?.provider === "fixture" && model.deterministic !== false),
    code,
    folder: (commands.length > 0 && pathOf(".")) || undefined,
  };
  const visible = visibleFields(bundle);
  refuseAnswerLeak(visible);
  bundle.model = model && (await packModel(model, visible, packing));
  const manifest = jsonObject(bundle);
  return { digest: manifest.digest, bundle, objects: [...objects, manifest] };
}

async function schemaText(origin: Origin, written: BundleFile["output"]): Promise<string | undefined> {
  if (!written) return undefined;
  const schema = await inlineSchema(origin, written);
  await compileSchema(schema);
  return JSON.stringify(schema);
}

async function packTool(tool: NonNullable<BundleFile["tools"]>[number], packing: Packing): Promise<ToolSpec> {
  try {
    const parameters = await schemaText(packing, tool.parameters);
    if (parameters && JSON.parse(parameters).type !== "object") {
      throw badInput("invalid_schema", 'its parameters must be a JSON Schema with "type: object".');
    }
    return { ...tool, parameters, module: tool.module && packing.captured.pathOf(tool.module) };
  } catch (error) {
    throw locate(error, `the tool ${tool.name}`);
  }
}

async function packGuard(written: NonNullable<BundleFile["guards"]>[number], packing: Packing): Promise<GuardSpec> {
  const { tool, output: _implied, classifier, ...guard } = written;
  return {
    ...guard,
    tools: tool,
    module: guard.module && packing.captured.pathOf(guard.module),
    classifier: classifier && {
      model: await packModel(classifier.model, ["text"], packing),
      question: await inlineText(packing, classifier.question),
    },
  };
}
