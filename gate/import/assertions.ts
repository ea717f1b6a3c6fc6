import { basename, join, relative, sep } from "node:path";
import { parse as parseYaml } from "yaml";
import { shortHash } from "../../registry/digest.ts";
import { messageOf } from "../../registry/errors.ts";
import { type Fields, isBlank, isFields } from "../../registry/fields.ts";
import { quote } from "../../registry/wording.ts";
import { commaList } from "./csv-test.ts";
import {
  attempt,
  CODE_FILE,
  dataOf,
  isFileRef,
  type Job,
  listOf,
  pathOf,
  requireKeys,
  textOf,
  Unsupported,
} from "./job.ts";
import { importProvider } from "./providers.ts";
import { toLiquid } from "./template.ts";

export const CHECKS_MODULE = "promptfoo-checks.mjs";
const KEYS = ["type", "value", "threshold", "metric", "weight", "description", "config"];

function fromModule(name: string, value?: unknown): Fields {
  return { type: "module", module: CHECKS_MODULE, export: name, value };
}

/** A check that never scores. It holds the place of what was left, so that leaving it out cannot earn a pass. */
export function standIn(at: string): Fields {
  return fromModule("notImported", literal(at));
}

/** Text that is not to be read as a template. */
function literal(text: string): string {
  return text.replace(/\{(?=[{%])/g, '{{ "{" }}');
}

/** `grader` is the provider that judges a rubric which names none of its own. */
export async function importAssertions(job: Job, written: unknown, place: string, grader: unknown): Promise<Fields[]> {
  const checks: Fields[] = [];
  for (const [index, assertion] of listOf(written).entries()) {
    const at = `${place}[${index}]`;
    checks.push(...((await attempt(job, at, () => importAssertion(job, assertion, at, grader))) ?? [standIn(at)]));
  }
  return checks;
}

async function importAssertion(job: Job, assertion: unknown, at: string, grader: unknown): Promise<Fields[]> {
  if (!isFields(assertion) || typeof assertion.type !== "string") throw new Unsupported("it has no type.");
  if (assertion.weight === 0) {
    job.notes.push({ at, message: "Its weight of 0 means that it cannot fail, so it has no check." });
    return [];
  }
  if (assertion.type === "assert-set") {
    requireKeys(assertion, ["type", "assert", "weight", "metric"]);
    const members = await importAssertions(job, assertion.assert, `${at}.assert`, grader);
    return members.map((check) => ({ ...check, metric: check.metric ?? assertion.metric }));
  }
  if (/^(not-)?llm-rubric$/.test(assertion.type))
    return [await judgeCheck(job, assertion, at, assertion.provider ?? grader)];
  requireKeys(assertion, KEYS);
  const negate = assertion.type.startsWith("not-");
  const check = await checkFor(job, assertion.type.replace(/^not-/, ""), negate, assertion);
  return [{ ...check, metric: assertion.metric }];
}

async function checkFor(job: Job, type: string, negate: boolean, assertion: Fields): Promise<Fields> {
  if (type === "javascript") return scriptCheck(job, negate, assertion);
  const signed = (check: Fields): Fields => ({ ...check, type: `${negate ? "not-" : ""}${check.type}` });
  const value = (): Promise<unknown> => readValue(job, assertion.value);
  if (type === "equals") {
    const wanted = await value();
    // gate refuses an empty value, which most checks could never fail on.
    if (wanted === "") return signed({ type: "regex", value: "^$" });
    return signed({ type, value: wanted instanceof Object ? literals(wanted) : template(wanted) });
  }
  if (/^(i?contains|starts-with|regex)$/.test(type)) return signed({ type, value: template(await value()) });
  if (/^i?contains-(any|all)$/.test(type)) {
    const list = await value();
    return signed({ type, value: (typeof list === "string" ? commaList(list) : listOf(list)).map(template) });
  }
  if (type === "is-json") return signed({ type, schema: schemaIn(await value()) });
  if (type === "contains-json" && !negate) {
    const schema = schemaIn(await value());
    return schema ? { type: "is-json", schema, pick: { regex: "\\{.*\\}", flags: "s" } } : fromModule("containsJson");
  }
  if (type === "latency" || type === "cost") return signed(fromModule(type, requireNumber(assertion.threshold)));
  if (type === "word-count") return signed(fromModule("wordCount", wordLimits(await value())));
  if (type === "levenshtein") {
    return signed(fromModule(type, { text: template(await value()), most: requireNumber(assertion.threshold ?? 5) }));
  }
  throw new Unsupported(`gate has no check like ${quote(String(assertion.type))}.`);
}

async function judgeCheck(job: Job, assertion: Fields, at: string, grader: unknown): Promise<Fields> {
  requireKeys(assertion, ["type", "value", "metric", "weight", "description", "provider"]);
  if (grader === undefined || grader === "echo") {
    throw new Unsupported("its rubric names no model to judge by. Set defaultTest.options.provider, and import again.");
  }
  const { model, params } = await importProvider(job, grader, `${at}.provider`);
  const rubric = template(await readValue(job, assertion.value));
  job.notes.push({
    at,
    message: "gate's judge has a prompt of its own, and may rule otherwise. Check it with gate calibrate.",
  });
  return {
    type: String(assertion.type).replace("llm-rubric", "judge"),
    model,
    params,
    rubric,
    metric: assertion.metric,
  };
}

async function readValue(job: Job, value: unknown): Promise<unknown> {
  if (Array.isArray(value)) return Promise.all(value.map((item) => readValue(job, item)));
  if (typeof value === "string" && value.startsWith("package:"))
    throw new Unsupported("its value comes from a package.");
  if (!isFileRef(value)) return value;
  if (CODE_FILE.test(value)) throw new Unsupported("its value is made by a program.");
  const path = pathOf(job, value);
  return value.endsWith(".txt") ? (await textOf(job, path)).trim() : dataOf(job, path);
}

function template(value: unknown): string {
  if (value == null || value === "" || value instanceof Object) throw new Unsupported("it needs a text for its value.");
  return toLiquid(String(value));
}

/** promptfoo fills in no variables inside an object. */
function literals(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value), (_key, inner: unknown) =>
    typeof inner === "string" ? literal(inner) : inner,
  );
}

function requireNumber(value: unknown): number {
  if (typeof value === "number") return value;
  throw new Unsupported("it needs a number for its threshold.");
}

function wordLimits(value: unknown): unknown {
  if (!isFields(value)) return template(value);
  if (typeof (value.min ?? value.max) === "number") return value;
  throw new Unsupported("it needs a min or a max.");
}

function schemaIn(value: unknown): unknown {
  if (isBlank(value)) return undefined;
  try {
    return typeof value === "string" ? parseYaml(value) : value;
  } catch (error) {
    throw new Unsupported(`its schema is not valid: ${messageOf(error)}`);
  }
}

async function scriptCheck(job: Job, negate: boolean, { value, threshold, config }: Fields): Promise<Fields> {
  const settings = { threshold, negate, config: config === undefined ? undefined : literals(config) };
  if (isFileRef(value)) return { type: "module", module: await wrapperFor(job, value), value: settings };
  const written = template(value).trimEnd();
  if (!written.replace(/\/\*.*?\*\/|\/\/.*$/gm, "").trim()) throw new Unsupported("its script holds no code.");
  const [foreign] = /\bcontext\??\.(?!vars\b|config\b)\w+|\bprocess\.mainModule/.exec(written) ?? [];
  if (foreign) throw new Unsupported(`its script reads ${foreign}, which only promptfoo has.`);
  return fromModule("javascript", { code: functionBody(written), ...settings });
}

/** As in promptfoo, one line is an expression, which declarations may come before. Several lines return for themselves. */
function functionBody(code: string): string {
  if (code.includes("\n")) return code;
  const line = code.trim().replace(/;+$/, "");
  if (!/^(const|let|var)\s/.test(line)) return `return ${line}`;
  const ends = [...line.matchAll(/(["'`])(?:\\.|(?!\1).)*\1|;/g)].filter(([token]) => token === ";");
  const cut = (ends.at(-1)?.index ?? line.length) + 1;
  const last = line.slice(cut).trim();
  return !last || /^return\b/.test(last) ? line : `${line.slice(0, cut)} return ${last}`;
}

/** The script stays where it is, so that what it imports is still found. */
async function wrapperFor(job: Job, named: string): Promise<string> {
  const [, file, name] = /^(.*\.[cm]?[jt]s)(?::(\w+))?$/.exec(named) ?? [];
  if (!file) throw new Unsupported("its file is not JavaScript.");
  await textOf(job, pathOf(job, file));
  const path = relative(join(job.target, "checks"), pathOf(job, file)).split(sep).join("/");
  const wrapper = `checks/${basename(file).replace(/\W.*/, "")}-${shortHash(path + name).slice(0, 6)}.mjs`;
  const lines = [
    `import ${name ? `{ ${name} as assertion }` : "assertion"} from ${JSON.stringify(`./${path}`)};`,
    `import { script } from "../${CHECKS_MODULE}";`,
    "",
    "export default (output, context) => script(assertion, output, context);\n",
  ];
  job.files.set(wrapper, lines.join("\n"));
  return wrapper;
}
