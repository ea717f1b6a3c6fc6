import { readFile } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { Document, visit } from "yaml";
import { Policy } from "../../evals/policy.ts";
import { badInput } from "../../registry/errors.ts";
import { type Fields, isFields } from "../../registry/fields.ts";
import { packagePath } from "../../registry/package-root.ts";
import { parse } from "../../registry/parse.ts";
import { schemaComment, schemaFiles } from "../editor-schemas.ts";
import { CHECKS_MODULE, standIn } from "./assertions.ts";
import { attempt, CODE_FILE, dataOf, type Job, otherKeys } from "./job.ts";
import { importPrompts, type Prompt } from "./prompts.ts";
import { importProviders, type Provider } from "./providers.ts";
import { importTests } from "./tests.ts";

const READ = ["description", "prompts", "providers", "targets", "tests", "defaultTest", "passRateThreshold"];
/** These hold what `$ref` points at, which is imported where it is used. */
const DEFINITIONS = ["$schema", "assertionTemplates", "definitions"];
const OPTION_GROUPS = ["evaluateOptions", "commandLineOptions"];
const HARMLESS = ["outputPath", "sharing", "tags", "metadata", "writeLatestResults"];
const HARMLESS_OPTIONS = ["maxConcurrency", "showProgressBar", "cache", "delay", "share", "table", "verbose"];
const NO_MODEL = "# No provider could be imported. Add model, or run for an agent of your own.\n";

/** Fills `job.files` with the project that a promptfoo configuration stands for. */
export async function planProject(job: Job, path: string): Promise<{ bundles: string[]; cases: number }> {
  const file = job.source.name(path);
  const config = await readConfig(job, path);
  const prompts = await importPrompts(job, config.prompts, `${file}: prompts`);
  const providers = await importProviders(job, config.providers ?? config.targets, `${file}: providers`);
  const promptFields = prompts.flatMap(({ fields }) => fields);
  const { checks, cases } = await importTests(job, config, file, promptFields);
  const { policy, lost } = await importSettings(job, config, file);
  const suite = { cases: "cases.jsonl", checks: [...checks, ...lost.map(standIn)] };
  const agent = slug(typeof config.description === "string" ? config.description : basename(dirname(path))) || "agent";

  job.files.set(
    "gate.yaml",
    schemaComment("gate", "") + toYaml({ agent, suite, ...(Object.keys(policy).length > 0 && { policy }) }),
  );
  job.files.set("cases.jsonl", cases.map((row) => `${JSON.stringify(row)}\n`).join(""));
  const bundles = addBundles(job, prompts, providers);
  if ([...job.files.values()].some((text) => text.includes(CHECKS_MODULE))) {
    job.files.set(CHECKS_MODULE, await readFile(packagePath("templates", CHECKS_MODULE), "utf8"));
  }
  for (const [name, text] of schemaFiles()) job.files.set(name, text);
  return { bundles, cases: cases.length };
}

async function readConfig(job: Job, path: string): Promise<Fields> {
  const file = job.source.name(path);
  if (CODE_FILE.test(path)) throw badInput("unknown_format", `${file} is a program. Save what it exports as JSON.`);
  const config = await dataOf(job, path);
  if (!isFields(config) || !config.prompts) {
    throw badInput("invalid_input", `${file} is not a promptfoo configuration: it has no prompts.`);
  }
  return Object(followRefs(config, config, []));
}

/** Puts what `{ $ref: "#/a/b" }` points at in its place. One that points at nothing here may be a JSON Schema's own. */
function followRefs(value: unknown, root: Fields, path: readonly unknown[]): unknown {
  if (path.includes(value)) throw badInput("invalid_input", "The configuration refers to itself in a circle.");
  if (Array.isArray(value)) return value.map((item) => followRefs(item, root, [...path, value]));
  if (!isFields(value)) return value;
  const { $ref, ...rest } = value;
  const steps = typeof $ref === "string" && $ref.startsWith("#/") ? $ref.slice(2).split("/") : undefined;
  const target = steps?.reduce<unknown>((inner, step) => Object(inner)[step], root);
  const follow = (inner: unknown): unknown => followRefs(inner, root, [...path, value]);
  if (target !== undefined)
    return isFields(target) ? { ...Object(follow(target)), ...Object(follow(rest)) } : follow(target);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, follow(inner)]));
}

/** The policy, and the places of the settings that could have changed a result and were not imported. */
async function importSettings(job: Job, config: Fields, file: string): Promise<{ policy: Policy; lost: string[] }> {
  const policy: Policy = {};
  const lost: string[] = [];
  const settle = async (
    key: string,
    name: "floor" | "repeats" | "harmless" | "lost",
    value: unknown,
  ): Promise<void> => {
    const at = `${file}: ${key}`;
    if (name === "harmless") job.notes.push({ at, message: "It decides no result, and gate has no use for it." });
    else if (name === "lost") job.left.push({ at, message: "gate has no such setting." });
    else Object.assign(policy, await attempt(job, at, () => parse(Policy, { [name]: value }, "its value")));
    if (job.left.at(-1)?.at === at) lost.push(at);
  };
  if (config.passRateThreshold !== undefined) await settle("passRateThreshold", "floor", config.passRateThreshold);
  for (const key of otherKeys(config, [...READ, ...DEFINITIONS, ...OPTION_GROUPS])) {
    await settle(key, HARMLESS.includes(key) ? "harmless" : "lost", config[key]);
  }
  for (const group of OPTION_GROUPS) {
    for (const [key, value] of Object.entries(Object(config[group]))) {
      await settle(
        `${group}.${key}`,
        key === "repeat" ? "repeats" : HARMLESS_OPTIONS.includes(key) ? "harmless" : "lost",
        value,
      );
    }
  }
  return { policy, lost };
}

/** One bundle for each pair, in the order of promptfoo's columns. */
function addBundles(job: Job, prompts: Prompt[], providers: Provider[]): string[] {
  const names: string[] = [];
  for (const provider of providers.length > 0 ? providers : [undefined]) {
    for (const [index, { name, system, prompt }] of prompts.entries()) {
      const stem = [slug(name ?? "") || `prompt-${index + 1}`, slug(provider?.name ?? "")].filter(Boolean).join("--");
      let file = `bundles/${stem}.yaml`;
      for (let copy = 2; job.files.has(file); copy++) file = `bundles/${stem}-${copy}.yaml`;
      const bundle = toYaml({ model: provider?.model, params: provider?.params, system, prompt });
      job.files.set(file, schemaComment("bundle", "../") + (provider ? "" : NO_MODEL) + bundle);
      names.push(file);
    }
  }
  return names;
}

function slug(text: string): string {
  return (text.toLowerCase().match(/[a-z0-9]+(\.[a-z0-9]+)*/g) ?? []).join("-").slice(0, 60);
}

function toYaml(value: Fields): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_position, scalar) {
      // Bare, gate would take these for a word processor's slip.
      if (/^[“„‘]/.test(String(scalar.value))) scalar.type = "QUOTE_DOUBLE";
    },
  });
  return document.toString({ lineWidth: 0 });
}
