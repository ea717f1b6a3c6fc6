import { type Fields, isFields, toText } from "../../registry/fields.ts";
import { dataOf, filesOf, isFileRef, type Job, listOf, textOf, Unsupported } from "./job.ts";

const MOST_COMBINATIONS = 100_000;
const PLACEHOLDER = /\{\{\s*(\w+)\s*\}\}/g;
/** How deep promptfoo follows one variable into another. */
const MOST_PASSES = 5;

/** The cases that a test's variables stand for: promptfoo runs a list of texts once for each. Later `layers` win. */
export async function expandVariables(job: Job, layers: unknown[], at: string): Promise<Fields[]> {
  const vars: Fields = {};
  for (const layer of layers.flatMap(listOf)) {
    if (typeof layer !== "string") Object.assign(vars, layer);
    else for (const path of await filesOf(job, layer)) Object.assign(vars, await dataOf(job, path));
  }
  let combinations: Fields[] = [{}];
  for (const [name, value] of Object.entries(vars)) {
    const choices = await choicesOf(job, value);
    if (combinations.length * choices.length > MOST_COMBINATIONS) throw new Unsupported("they make too many cases.");
    combinations = combinations.flatMap((fields) => choices.map((choice) => ({ ...fields, [name]: choice })));
    if (choices.some((choice) => isFields(choice) || Array.isArray(choice))) {
      job.notes.push({ at, message: `${name} is not text. Where a template prints it whole, gate prints JSON.` });
    }
  }
  return combinations.map(fillIn);
}

async function choicesOf(job: Job, value: unknown): Promise<unknown[]> {
  const choices: unknown[] = [];
  for (const item of Array.isArray(value) && typeof value[0] === "string" ? value : [value]) {
    if (typeof item === "string" && item.startsWith("package:")) throw new Unsupported("one comes from a package.");
    if (!isFileRef(item)) choices.push(typeof item === "string" ? item.replace(/\n$/, "") : item);
    else {
      for (const path of await filesOf(job, item)) {
        if (/\.pdf$/i.test(path)) throw new Unsupported("one is a PDF. Save its text in a file.");
        choices.push(
          /\.ya?ml$/.test(path) ? JSON.stringify(await dataOf(job, path)) : (await textOf(job, path)).trim(),
        );
      }
    }
  }
  return choices;
}

/** promptfoo reads a variable as a template. gate never does, so that is done here, once. */
function fillIn(vars: Fields): Fields {
  const filled = { ...vars };
  for (const [name, value] of Object.entries(vars)) {
    if (typeof value !== "string") continue;
    let text = value;
    for (let pass = 0; pass < MOST_PASSES; pass++) {
      text = text.replace(PLACEHOLDER, (all, other: string) =>
        Object.hasOwn(vars, other) ? toText(vars[other]) : all,
      );
    }
    if (/\{\{.*\}\}|\{%.*%\}/s.test(text.replace(PLACEHOLDER, "")))
      throw new Unsupported(`${name} is itself a template.`);
    filled[name] = text;
  }
  return filled;
}
