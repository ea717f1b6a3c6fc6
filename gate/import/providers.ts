import { Params } from "../../registry/bundle.ts";
import { ModelFile } from "../../registry/bundle-format.ts";
import { checkParams } from "../../registry/bundle-rules.ts";
import { type Fields, isFields } from "../../registry/fields.ts";
import { parse } from "../../registry/parse.ts";
import { quote } from "../../registry/wording.ts";
import { attempt, dataOf, isFileRef, type Job, listOf, otherKeys, pathOf, Unsupported } from "./job.ts";

export interface Provider {
  name: string;
  model: Fields;
  params: Fields;
}

/** Chat Completions servers that promptfoo knows by name. */
const SERVERS = new Map([
  ["openai", { baseUrl: "https://api.openai.com/v1", apiKeyEnv: "OPENAI_API_KEY" }],
  ["openrouter", { baseUrl: "https://openrouter.ai/api/v1", apiKeyEnv: "OPENROUTER_API_KEY" }],
  ["groq", { baseUrl: "https://api.groq.com/openai/v1", apiKeyEnv: "GROQ_API_KEY" }],
]);
const OTHER_APIS = /^(responses|completion|embeddings?|assistant|image|realtime|moderation|agents?|codex[\w-]*)(:|$)/;
const PARAMS = { temperature: "temperature", top_p: "topP", max_tokens: "maxTokens", seed: "seed", stop: "stop" };
const MORE_PARAMS = { max_completion_tokens: "maxTokens", reasoning_effort: "effort", passthrough: "extra" };
/** Sent as they are to a Chat Completions server. */
const BODY_KEYS = ["frequency_penalty", "presence_penalty", "response_format"];
const CONNECTION_KEYS = ["apiBaseUrl", "apiKeyEnvar", "apiKeyRequired", "apiKey", "headers"];
const ENVIRONMENT = /\{\{\s*env\.(\w+)\s*\}\}/g;
const ECHO = "export default (_input, { messages }) => messages.at(-1).content;\n";

export async function importProviders(job: Job, written: unknown, place: string): Promise<Provider[]> {
  const providers: Provider[] = [];
  for (const [index, entry] of listOf(written).entries()) {
    const at = `${place}[${index}]`;
    const isListed = isFileRef(entry) && /\.(ya?ml|json)$/.test(entry);
    for (const item of listOf(isListed ? await attempt(job, at, () => dataOf(job, pathOf(job, entry))) : entry)) {
      const provider = await attempt(job, at, () => importProvider(job, item, at));
      if (provider) providers.push(provider);
    }
  }
  return providers;
}

export async function importProvider(job: Job, written: unknown, at: string): Promise<Provider> {
  const entry = entryOf(written);
  const [id, config] = [String(entry.id), isFields(entry.config) ? entry.config : {}];
  const label = typeof entry.label === "string" ? entry.label : undefined;
  for (const key of otherKeys(entry, ["id", "label", "config"])) {
    job.left.push({ at: `${at}.${key}`, message: "a bundle has no such setting." });
  }
  if (id === "echo") {
    job.files.set("bundles/echo.mjs", ECHO);
    return { name: label ?? id, model: { provider: "fixture", module: "echo.mjs" }, params: {} };
  }
  const [, vendor = "", name = ""] = /^(\w+):(?:chat:|messages:)?(.+)$/.exec(id) ?? [];
  if ((vendor !== "anthropic" && !SERVERS.has(vendor)) || OTHER_APIS.test(name)) {
    const shown = quote(/^https?:/.test(id) ? "http" : id);
    throw new Unsupported(`gate has no provider like ${shown}. Give the bundle a model, or wrap it with run.`);
  }
  const provider = vendor === "anthropic" ? vendor : "openai";
  const model = { provider, name, ...SERVERS.get(vendor), ...connection(job, config, at) };
  parse(ModelFile, model, "its settings");
  return { name: label ?? name, model, params: await paramsOf(job, model, config, `${at}.config`) };
}

/** A provider is its id, or has one, or is a map from its id to the rest. */
function entryOf(written: unknown): Fields {
  if (!isFields(written)) return { id: written };
  const [[id, rest] = []] = Object.entries(written);
  return "id" in written || !isFields(rest) ? written : { ...rest, id };
}

function connection(job: Job, config: Fields, at: string): Fields {
  const { apiBaseUrl, apiKey, apiKeyEnvar, apiKeyRequired, headers } = config;
  const fromEnvironment = (text: unknown): string => String(text).replace(ENVIRONMENT, "${$1}");
  const apiKeyEnv = /^\$\{(\w+)\}$/.exec(fromEnvironment(apiKey))?.[1] ?? apiKeyEnvar;
  if (apiKey && !apiKeyEnv) {
    job.notes.push({ at: `${at}.config.apiKey`, message: "The key was not copied. Set it in the environment." });
  }
  return {
    ...(apiBaseUrl !== undefined && { baseUrl: fromEnvironment(apiBaseUrl) }),
    ...((apiKeyEnv !== undefined || apiKeyRequired === false) && { apiKeyEnv }),
    ...(isFields(headers) && {
      headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, fromEnvironment(value)])),
    }),
  };
}

async function paramsOf(job: Job, model: Fields, config: Fields, place: string): Promise<Fields> {
  const isOpenAi = model.provider === "openai";
  const names = new Map(Object.entries({ ...PARAMS, ...(isOpenAi && MORE_PARAMS) }));
  // What promptfoo sends when nothing is set. It leaves both out for a reasoning model.
  const defaults = /^(o\d|gpt-[5-9])/.test(String(model.name)) ? {} : { temperature: 0, maxTokens: 1024 };
  const params: Fields = isOpenAi ? { ...defaults, seed: null } : { maxTokens: 1024 };
  for (const key of otherKeys(config, CONNECTION_KEYS)) {
    await attempt(job, `${place}.${key}`, () => {
      const isExtra = isOpenAi && BODY_KEYS.includes(key) && !/file:\/\/|\{\{/.test(JSON.stringify(config[key]));
      const name = isExtra ? "extra" : names.get(key);
      if (!name) throw new Unsupported("a bundle has no such setting.");
      const value = isExtra ? { [key]: config[key] } : name === "stop" ? listOf(config[key]) : config[key];
      const setting = parse(Params, { [name]: value }, "its value");
      checkParams(String(model.provider), setting);
      params[name] = name === "extra" ? { ...Object(params.extra), ...setting.extra } : value;
    });
  }
  return params;
}
