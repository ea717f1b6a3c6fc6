import { basename, dirname, resolve } from "node:path";
import * as z from "zod";
import { WeightsCache } from "../../models/llama/cache.ts";
import type { Watch } from "../../models/llama/hub.ts";
import { pinWeights } from "../../models/llama/weights.ts";
import { type Bundle, Params, type Registered, responderOf } from "../../registry/bundle.ts";
import { ModelFile } from "../../registry/bundle-format.ts";
import { checkParams, visibleFields } from "../../registry/bundle-rules.ts";
import { captureCode } from "../../registry/code.ts";
import { digestPrefix, jsonObject } from "../../registry/digest.ts";
import { badInput, locate } from "../../registry/errors.ts";
import { readYaml } from "../../registry/files/yaml.ts";
import { parse } from "../../registry/parse.ts";
import { type PinWeights, packModel } from "../../registry/read-model.ts";
import { registerBundle, versionsOf } from "../../registry/versions.ts";
import { abbreviate, quote } from "../../registry/wording.ts";
import type { Workspace } from "../workspace.ts";
import { findCached } from "./models.ts";

/** Names the model that the bundle already has. */
export const OWN_MODEL = "current";

const ModelChoice = z.strictObject({ model: ModelFile, params: Params.optional() });
type ModelChoice = z.infer<typeof ModelChoice>;

const FORMS = `a .gguf file, hf:…, the start of a cached SHA-256, anthropic:<name>, openai:<name>[@<baseUrl>], a YAML file with a model key, or ${OWN_MODEL}`;
const OPENAI = { baseUrl: "https://api.openai.com/v1", apiKeyEnv: "OPENAI_API_KEY" };

export interface Variant extends Registered {
  /** Its model, in a few words. */
  name: string;
}

/** Registers the bundle with another model in place of its own. It gets the digest that a file saying so would. */
export async function registerVariant(
  workspace: Workspace,
  base: Registered,
  ref: string,
  watch: Watch,
): Promise<Variant> {
  if (ref === OWN_MODEL) return { ...base, name: await nameOf(base.bundle, workspace) };
  const { store, ledger, files: source, env } = workspace;
  try {
    const { model, params = base.bundle.params, folder } = await readChoice(workspace, base.bundle, ref);
    checkParams(model.provider, params);
    if (responderOf(model)) throw badInput("invalid_input", "a scripted fixture is code: give it a bundle of its own.");
    const captured = await captureCode(source, folder, []);
    const pin: PinWeights = (file, origin) => pinWeights(file, origin, env, watch);
    const packing = { source, folder, captured, pinWeights: pin };
    const bundle: Bundle = {
      ...base.bundle,
      params,
      model: await packModel(model, visibleFields(base.bundle), packing),
      deterministic: isDeterministic(base.bundle, model),
    };
    const manifest = jsonObject(bundle);
    const packed = { digest: manifest.digest, bundle, objects: [...captured.objects, manifest] };
    const file = versionsOf(await ledger.read()).get(base.digest)?.file ?? "";
    const name = /\.(gguf|ya?ml|json)$/i.test(ref) ? basename(ref) : await nameOf(bundle, workspace);
    return { ...(await registerBundle(store, ledger, packed, file)), name };
  } catch (error) {
    throw locate(error, quote(ref));
  }
}

async function readChoice(
  { cwd, files, env }: Workspace,
  { model: own }: Bundle,
  ref: string,
): Promise<ModelChoice & { folder: string }> {
  const inline = (model: object): ModelChoice & { folder: string } => ({
    model: parse(ModelFile, model, "model"),
    folder: cwd,
  });
  const { contextSize, strict } = own?.provider === "llama" ? own : {};
  const local = { provider: "llama", contextSize, strict };
  const [, provider, name, baseUrl] = /^(anthropic|openai):(.+?)(?:@(https?:.+))?$/.exec(ref) ?? [];
  // The usual key goes only to the usual address.
  if (provider === "openai") return inline({ provider, name, ...(baseUrl ? { baseUrl } : OPENAI) });
  if (provider) return inline({ provider, name, baseUrl });
  if (ref.startsWith("hf:")) return inline({ ...local, uri: ref });
  if (/\.gguf$/i.test(ref)) return inline({ ...local, file: ref });
  if (/\.(ya?ml|json)$/i.test(ref)) {
    const path = resolve(cwd, ref);
    const { value } = await readYaml(files, path, "settings");
    return { ...parse(ModelChoice, value, "the model file"), folder: dirname(path) };
  }
  if (!digestPrefix(ref)) throw badInput("unknown_model", `a model is ${FORMS}.`);
  const cache = new WeightsCache(env);
  const sha256 = await findCached(cache, ref);
  const uri = (await cache.sources()).find((source) => source.sha256 === sha256 && source.pinned)?.pinned;
  return inline({ ...local, sha256, ...(uri ? { uri } : { file: cache.pathOf(sha256) }) });
}

/** A bundle's claim to be deterministic was about its own model. Only strict mode carries it to another. */
function isDeterministic({ deterministic, model: own }: Bundle, model: ModelFile): boolean {
  if (model.provider === "fixture") return model.deterministic !== false;
  return deterministic && own?.provider === "llama" && model.provider === "llama" && model.strict === true;
}

async function nameOf({ model }: Bundle, { env }: Workspace): Promise<string> {
  if (!model || model.provider === "fixture") return "fixture";
  if (model.provider !== "llama") return model.name;
  const known = (await new WeightsCache(env).sources()).find(({ sha256 }) => sha256 === model.sha256);
  return basename((model.uri ?? known?.pinned ?? known?.source ?? abbreviate(model.sha256)).replace(/#.*/, ""));
}
