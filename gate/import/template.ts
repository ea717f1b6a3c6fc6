import { Reserved } from "../../evals/suite/case-files.ts";
import { looseName } from "../../registry/fields.ts";
import { compileTemplate } from "../../registry/template.ts";
import { quote } from "../../registry/wording.ts";
import { Unsupported } from "./job.ts";

const MARKUP = /\{%\s*raw\s*%\}.*?\{%\s*endraw\s*%\}|\{#.*?#\}|\{\{(-?)(.*?)(-?)\}\}|\{%(-?)(.*?)(-?)%\}/gs;
const LITERAL = String.raw`(?:"[^"\\]*"|'[^'\\]*'|-?\d+(?:\.\d+)?)`;
const PATH = /^([A-Za-z_]\w*)((?:\.\w+|\[\d+\])*)$/;
const FILTER = new RegExp(String.raw`^(\w+)\s*(?:\(\s*(${LITERAL}(?:\s*,\s*${LITERAL})?)\s*\))?$`);
/** The filters that do the same in both languages, with the number of arguments for which they do. */
const FILTERS = new Map([
  ["upper/0", "upcase"],
  ["lower/0", "downcase"],
  ["trim/0", "strip"],
  ["length/0", "size"],
  ["first/0", "first"],
  ["last/0", "last"],
  ["dump/0", "json"],
  ["join/1", "join"],
  ["replace/2", "replace"],
]);

/** A variable's name as a field. Those that mean something to gate get a prefix. */
export function fieldName(variable: string): string {
  return looseName(variable) in Reserved.shape ? `var__${variable}` : variable;
}

/** Rewrites a Nunjucks template in Liquid. Whatever might not mean the same there is refused. */
export function toLiquid(template: string): string {
  const liquid = template.replace(MARKUP, (all, open, output, close, tagOpen, tag, tagClose) => {
    if (output !== undefined) return `{{${open} ${expression(output.trim())} ${close}}}`;
    if (tag !== undefined) return `{%${tagOpen} ${statement(tag.trim())} ${tagClose}%}`;
    return all.startsWith("{#") ? "" : all;
  });
  compileTemplate(liquid);
  return liquid;
}

function refuse(text: string): never {
  throw new Unsupported(`gate's templates are Liquid, and ${quote(text)} has no sure equal there.`);
}

function operand(text: string): string {
  if (new RegExp(`^${LITERAL}$`).test(text)) return text;
  const [, name, rest = ""] = PATH.exec(text) ?? [];
  if (!name || name === "env" || name === "_conversation") return refuse(text);
  if (name === "loop") return /^\.(index0?|first|last)$/.test(rest) ? `forloop${rest}` : refuse(text);
  return fieldName(name) + rest.replace(/\.length$/, ".size");
}

function expression(text: string): string {
  const [subject = "", ...filters] = (text.match(/(?:"[^"]*"|'[^']*'|[^|])+/g) ?? []).map((part) => part.trim());
  const piped = filters.map((filter) => {
    const [, name, args] = FILTER.exec(filter) ?? [];
    const equal = FILTERS.get(`${name}/${args?.match(new RegExp(LITERAL, "g"))?.length ?? 0}`) ?? refuse(filter);
    return args ? `${equal}: ${args}` : equal;
  });
  return [operand(subject), ...piped].join(" | ");
}

function statement(text: string): string {
  if (["else", "endif", "endfor"].includes(text)) return text;
  const [, item, list] = /^for\s+(\w+)\s+in\s+(\S+)$/.exec(text) ?? [];
  if (item && list) return `for ${fieldName(item)} in ${operand(list)}`;
  const [, word, left, relation, right] = /^(if|elif)\s+(\S+)(?:\s+([=!]=)\s+("[^"]*"|'[^']*'))?$/.exec(text) ?? [];
  if (!left) return refuse(text);
  return `${word === "if" ? "if" : "elsif"} ${operand(left)}${right ? ` ${relation} ${operand(right)}` : ""}`;
}
