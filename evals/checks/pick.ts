import * as z from "zod";
import { badInput, messageOf } from "../../registry/errors.ts";
import { toText } from "../../registry/fields.ts";
import { jsonIn } from "../../registry/json.ts";
import { regexTimer } from "../../registry/regex-time.ts";
import { quote } from "../../registry/wording.ts";

export const Pick = z
  .strictObject({
    regex: z.string().min(1).optional(),
    flags: z.string().optional(),
    group: z.union([z.int().nonnegative(), z.string()]).optional(),
    last: z.boolean().optional(),
    path: z.string().min(1).optional(),
  })
  .refine(({ regex, path }) => regex !== undefined || path !== undefined, "needs a path or a regex");
export type Pick = z.infer<typeof Pick>;

export interface Picker {
  /** How messages name what is looked for. */
  target: string;
  /** Undefined when it is not there. */
  pick(value: unknown): unknown;
}

const PATH_STEP = /\.([^.[\]*]+)|\[(-?\d+)\]|\[(["'])(.*?)\3\]/y;

export function compileRegex(source: string, flags = ""): RegExp {
  try {
    return new RegExp(source, flags);
  } catch (error) {
    throw badInput("invalid_check", messageOf(error), error);
  }
}

/** With both, the regex goes first: it can lift JSON out of a code fence for the path to read. */
export function compilePick(spec: Pick): Picker {
  const byRegex = spec.regex === undefined ? (value: unknown): unknown => value : regexPicker(spec.regex, spec);
  const byPath = spec.path === undefined ? undefined : pathPicker(spec.path);
  return {
    target: [spec.regex && `match for /${spec.regex}/`, spec.path && `JSON at ${spec.path}`]
      .filter(Boolean)
      .join(" with "),
    pick: byPath ? (value) => byPath(byRegex(value)) : byRegex,
  };
}

function regexPicker(source: string, { flags = "", group, last }: Pick): (value: unknown) => string | undefined {
  const regex = compileRegex(source, `${flags.replace(/[gy]/g, "")}g`);
  // An empty alternative always matches, and so lists the groups.
  const groups = compileRegex(`${source}|`, regex.flags).exec("") ?? [""];
  const wanted = group ?? Math.min(1, groups.length - 1);
  const named = "groups" in groups ? groups.groups : undefined;
  if (typeof wanted === "number" ? wanted >= groups.length : !(wanted in (named ?? {}))) {
    throw badInput("invalid_check", `/${source}/ has no group ${wanted}.`);
  }
  const timed = regexTimer(regex);
  const search = (text: string): RegExpMatchArray | undefined => {
    let found: RegExpMatchArray | undefined;
    for (const match of text.matchAll(regex)) {
      found = match;
      if (!last) break;
    }
    return found;
  };
  return (value) => {
    const text = toText(value);
    const found = timed(text.length, () => search(text));
    return typeof wanted === "number" ? found?.[wanted] : found?.groups?.[wanted];
  };
}

function pathPicker(path: string): (value: unknown) => unknown {
  const rest = path.replace(/^\$(?=[.[]|$)/, "").replace(/^(?=[^.[])/, ".");
  const steps: (string | number)[] = [];
  for (let at = 0; at < rest.length; at = PATH_STEP.lastIndex) {
    PATH_STEP.lastIndex = at;
    const [, name, index, , quoted] = PATH_STEP.exec(rest) ?? [];
    const step = name ?? quoted ?? (index === undefined ? undefined : Number(index));
    if (step === undefined) throw badInput("invalid_check", `${quote(path)} is not a path such as $.items[0].name.`);
    steps.push(step);
  }
  return (value) => steps.reduce(stepInto, typeof value === "string" ? jsonIn(value) : value);
}

function stepInto(value: unknown, step: string | number): unknown {
  if (Array.isArray(value) && typeof step === "number") return value.at(step);
  return value instanceof Object && Object.hasOwn(value, step) ? Reflect.get(value, step) : undefined;
}
