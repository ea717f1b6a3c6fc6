import { looseName } from "../fields.ts";
import { jsonIn } from "../json.ts";

/** A string, even one that is cut off, a mark of structure, or a bare word such as a number. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?|[{}[\],:]|[^\s{}[\],:"]+/g;

/** Python writes what is empty or not known as a bare NaN, which JSON does not allow. Undefined when it is not JSON. */
export function pythonJsonIn(text: string): unknown {
  const mended = (): string =>
    text.replace(TOKEN, (token) => (token === "NaN" ? "null" : token.replace(/(?<=^-?)Infinity$/, "1e999")));
  return jsonIn(text) ?? (/NaN|Infinity/.test(text) ? jsonIn(mended()) : undefined);
}

/** Sets one field in the text of a JSON object, and leaves every other character as it was typed. */
export function withField(text: string, name: string, value: unknown): string {
  const tokens = [...text.matchAll(TOKEN)];
  let [depth, start, end] = [0, 0, 0];
  let isWanted = false;
  let found: [start: number, end: number] | undefined;
  for (const [position, { 0: token, index }] of tokens.entries()) {
    if (depth === 1 && token === ":") {
      isWanted = looseName(JSON.parse(tokens[position - 1]?.[0] ?? "")) === looseName(name);
      start = tokens[position + 1]?.index ?? 0;
    }
    // Of two keys with one name, the last is the one that is read.
    if (depth === 1 && isWanted && (token === "," || token === "}")) found = [start, end];
    if (token === "{" || token === "[") depth += 1;
    if (token === "}" || token === "]") depth -= 1;
    if (depth > 0) end = index + token.length;
  }
  const json = JSON.stringify(value);
  if (found) return text.slice(0, found[0]) + json + text.slice(found[1]);
  return `${text.slice(0, end)}${tokens.length > 2 ? "," : ""}${JSON.stringify(name)}:${json}${text.slice(end)}`;
}
