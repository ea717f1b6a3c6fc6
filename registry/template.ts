import { Context, Liquid, Output, toValueSync, UndefinedVariableError, Value } from "liquidjs";
import { badInput, messageOf } from "./errors.ts";
import { escapeRegex, type Fields, fieldOf, pickFields, toText } from "./fields.ts";
import { MB, tooLarge } from "./files/text.ts";
import { quote, suggest } from "./wording.ts";

export interface Template {
  /** The fields that it names. */
  fields: readonly string[];
  render(fields: Fields): string;
  /** As `render`, but a template that is one `{{ … }}` gives its value as it is: a list stays a list. */
  evaluate(fields: Fields): unknown;
}

const PLAIN_FIELD = /\{\{\s*([A-Za-z_]\w*)\s*\}\}/;
const MAX_OUTPUT_CHARS = 32 * MB;
const MAX_SECONDS = 2;
const MARKUP = /\{[{%]/;

/** An engine whose output depends on the fields alone: no files, clock or randomness. */
function createEngine(strictVariables: boolean): Liquid {
  const engine = new Liquid({
    strictVariables,
    strictFilters: true,
    lenientIf: true,
    jsTruthy: true,
    outputEscape: toText,
    locale: "en-US",
    renderLimit: 1000 * MAX_SECONDS,
    memoryLimit: 100_000_000,
  });
  for (const name of Object.keys(engine.filters)) {
    if (name === "sample" || name.startsWith("date")) delete engine.filters[name];
  }
  for (const name of ["include", "render", "layout"]) delete engine.tags[name];
  engine.registerFilter("escape_regex", (text: unknown) => escapeRegex(toText(text)));
  return engine;
}

export function compileTemplate(source: string): Template {
  const parts = source.split(PLAIN_FIELD);
  const isPlain = parts.every((part, index) => index % 2 === 1 || !MARKUP.test(part));
  return isPlain ? plainTemplate(parts) : liquidTemplate(source);
}

/** Text and `{{ field }}` alone, which is most templates, needs no interpreter. Odd parts are field names. */
function plainTemplate(parts: readonly string[]): Template {
  const fields = parts.filter((_part, index) => index % 2 === 1);
  const only = parts.length === 3 && parts[0] === "" && parts[2] === "" ? parts[1] : undefined;
  const render = (row: Fields): string =>
    parts.reduce((text, part, index) => bounded(text + (index % 2 === 1 ? toText(requireField(row, part)) : part)));
  return { fields: [...new Set(fields)], render, evaluate: only ? (row) => requireField(row, only) : render };
}

function bounded(text: string): string {
  if (text.length > MAX_OUTPUT_CHARS) throw tooLarge("the template's output", MAX_OUTPUT_CHARS);
  return text;
}

function liquidTemplate(source: string): Template {
  const engine = createEngine(true);
  const nodes = explained({}, () => engine.parse(source));
  const fields = engine.globalVariablesSync(nodes);
  const render = (row: Fields): string =>
    bounded(explained(row, () => engine.renderSync(nodes, pickFields(row, fields))));
  const [first] = nodes;
  if (nodes.length > 1 || !(first instanceof Output)) return { fields, render, evaluate: render };
  const value = new Value(first.token.content, engine);
  return { fields, render, evaluate: (row) => explained(row, () => valueIn(engine, value, pickFields(row, fields))) };
}

/** A Liquid condition such as `class == "refund" and amount > 100`. A field that the row lacks is nil. */
export function compileCondition(source: string): (fields: Fields) => unknown {
  const engine = createEngine(false);
  const expression = /^\s*\{\{(.*)\}\}\s*$/s.exec(source)?.[1] ?? source;
  const fields = explained({}, () => engine.globalVariablesSync(`{{ ${expression} }}`));
  const value = new Value(expression, engine);
  return (row) => explained(row, () => valueIn(engine, value, pickFields(row, fields)));
}

function valueIn(engine: Liquid, value: Value, scope: Fields): unknown {
  return toValueSync(value.value(new Context(scope, engine.options, { sync: true }, { liquid: engine }), false));
}

export function requireField(row: Fields, name: string): unknown {
  const value = fieldOf(row, name);
  if (value === undefined) throw missingField(row, name);
  return value;
}

function missingField(row: Fields, name: string): Error {
  return badInput("missing_field", `the case has no field ${quote(name)}. ${suggest(name, Object.keys(row))}`);
}

function explained<T>(row: Fields, work: () => T): T {
  try {
    return work();
  } catch (error) {
    const name = error instanceof UndefinedVariableError && /variable: ([^,]+)/.exec(error.message)?.[1];
    if (name) throw missingField(row, name);
    if (messageOf(error).startsWith("template render limit")) {
      throw badInput("too_large", `the template ran over the limit of ${MAX_SECONDS} s.`, error);
    }
    throw badInput("invalid_template", `the template is not valid: ${messageOf(error)}`, error);
  }
}

/** A template, or a list or object whose strings are templates. What a field holds is never read as a template again. */
export function compileDeep(value: unknown): Pick<Template, "fields" | "evaluate"> {
  if (typeof value === "string") return compileTemplate(value);
  if (!(value instanceof Object)) return { fields: [], evaluate: () => value };
  const parts = Object.entries(value).map(([key, inner]) => [key, compileDeep(inner)] as const);
  return {
    fields: parts.flatMap(([, part]) => part.fields),
    evaluate: Array.isArray(value)
      ? (row) => parts.map(([, part]) => part.evaluate(row))
      : (row) => Object.fromEntries(parts.map(([key, part]) => [key, part.evaluate(row)])),
  };
}
