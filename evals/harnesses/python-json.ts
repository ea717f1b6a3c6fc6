import { jsonIn } from "../../registry/fields.ts";

/** Python writes a number that is not known as a bare NaN, which JSON does not allow. Undefined when it is not JSON. */
export function pythonJsonIn(text: string): unknown {
  const nulled = (): string =>
    text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity/g, (token) => (token.startsWith('"') ? token : "null"));
  return jsonIn(text) ?? (/NaN|Infinity/.test(text) ? jsonIn(nulled()) : undefined);
}
