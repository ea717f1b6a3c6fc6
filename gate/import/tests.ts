import { extname } from "node:path";
import { testId } from "../../evals/harnesses/promptfoo.ts";
import { type Fields, isFields } from "../../registry/fields.ts";
import { everyRow } from "../../registry/files/rows.ts";
import { compileDeep } from "../../registry/template.ts";
import { importAssertions, standIn } from "./assertions.ts";
import { csvTest } from "./csv-test.ts";
import { attempt, dataOf, filesOf, type Job, listOf, otherKeys, pathOf, Unsupported } from "./job.ts";
import { fieldName } from "./template.ts";
import { expandVariables } from "./variables.ts";

export interface ImportedSuite {
  /** For every case. */
  checks: Fields[];
  cases: Fields[];
}

interface Placed {
  /** Ends so that a key can follow it. */
  at: string;
  test: Fields;
}

const TEST_KEYS = ["description", "vars", "assert", "metadata", "options"];
/** These concern graders, and the assertions that use one answer for themselves. */
const GRADER_OPTIONS = ["provider"];

/** `promptFields` are the fields that the prompts read. */
export async function importTests(
  job: Job,
  config: Fields,
  file: string,
  promptFields: string[],
): Promise<ImportedSuite> {
  const place = `${file}: defaultTest`;
  const named = config.defaultTest;
  const written = typeof named === "string" ? await attempt(job, place, () => dataOf(job, pathOf(job, named))) : named;
  const common = isFields(written) ? written : {};
  const checks = await checksOf(job, { at: `${place}.`, test: common }, common);
  if (named && !isFields(written)) checks.push(standIn(place));

  const cases: Fields[] = [];
  for (const [index, entry] of listOf(config.tests).entries()) {
    const at = `${file}: tests${Array.isArray(config.tests) ? `[${index}]` : ""}`;
    const tests = await attempt(job, at, () => testsIn(job, entry, at));
    if (!tests) checks.push(standIn(at));
    for (const placed of tests ?? []) {
      const rows = await attempt(job, `${placed.at}vars`, () => casesOf(job, placed, common, checks, promptFields));
      if (rows) cases.push(...rows);
      else checks.push(standIn(`${placed.at}vars`));
    }
  }
  return { checks, cases };
}

async function testsIn(job: Job, entry: unknown, at: string): Promise<Placed[]> {
  if (isFields(entry) && !("path" in entry)) return [{ at: `${at}.`, test: entry }];
  const named = isFields(entry) ? entry.path : entry;
  if (typeof named !== "string") throw new Unsupported("it is neither a test nor a file.");
  const tests: Placed[] = [];
  for (const path of await filesOf(job, named)) {
    if (/^\.(ya?ml|json)$/i.test(extname(path))) {
      for (const [index, item] of listOf(await dataOf(job, path)).entries()) {
        if (!isFields(item)) throw new Unsupported(`item ${index + 1} of ${job.source.name(path)} is not a test.`);
        tests.push({ at: `${job.source.name(path)}: [${index}].`, test: item });
      }
      continue;
    }
    for await (const { at, fields } of await everyRow(job.source, path)) {
      const note = (message: string): void => void job.notes.push({ at, message });
      tests.push({ at: `${at}: `, test: /\.(jsonl|ndjson)$/i.test(path) ? fields : csvTest(fields, note) });
    }
  }
  if (tests.length === 0) throw new Unsupported("it holds no tests.");
  return tests;
}

/** A test's assertions, and a stand-in for each of its settings that would have changed its result. */
async function checksOf(job: Job, { at, test }: Placed, common: Fields): Promise<Fields[]> {
  const options = otherKeys(isFields(test.options) ? test.options : {}, GRADER_OPTIONS).map((key) => `options.${key}`);
  const lost = [...otherKeys(test, TEST_KEYS), ...options].map((key) => ({
    at: at + key,
    message: key === "threshold" ? "gate has no weighted score: every check must pass." : "a case has no such setting.",
  }));
  job.left.push(...lost);
  const grader: unknown = Object(test.options).provider ?? Object(common.options).provider;
  return [
    ...(await importAssertions(job, test.assert, `${at}assert`, grader)),
    ...lost.map((remark) => standIn(remark.at)),
  ];
}

async function casesOf(job: Job, placed: Placed, common: Fields, shared: Fields[], read: string[]): Promise<Fields[]> {
  const { at, test } = placed;
  const checks = await checksOf(job, placed, common);
  if (checks.length + shared.length === 0) {
    job.left.push({ at: `${at}assert`, message: "it has none. promptfoo passes such a test, and gate does not." });
    checks.push(standIn(`${at}assert`));
  }
  const { class: group, tags }: Fields = { ...Object(common.metadata), ...Object(test.metadata) };
  const description = typeof test.description === "string" ? test.description : undefined;
  const needed = new Set([
    ...read,
    ...compileDeep([...shared, ...checks].map(({ value, rubric }) => [value, rubric])).fields,
  ]);
  return (await expandVariables(job, [common.vars, test.vars], `${at}vars`)).map((vars) => {
    const fields = Object.fromEntries(Object.entries(vars).map(([name, value]) => [fieldName(name), value]));
    for (const name of needed) {
      if (name in fields) continue;
      fields[name] = "";
      job.notes.push({ at: `${at}vars`, message: `${name} is not set, so it is empty, as in promptfoo.` });
    }
    // An id goes into reports and packs, so it takes nothing from the input.
    const id = testId(description ?? "test", vars, [vars, test.assert, group, tags]);
    return { id, class: group, tags, ...fields, checks: checks.length > 0 ? checks : undefined };
  });
}
