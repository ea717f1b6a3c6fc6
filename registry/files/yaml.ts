import { type Document, isMap, isPair, isScalar, isSeq, LineCounter, type Node, parseDocument, visit } from "yaml";
import { badInput, messageOf } from "../errors.ts";
import { isDeeperThan, losesDigits, MAX_DEPTH } from "../json.ts";
import type { Source } from "./source.ts";
import { MB, readText } from "./text.ts";
import { slipIn } from "./yaml-slips.ts";

const MAX_ALIASES = 10_000;
const MAX_YAML_BYTES = 16 * MB;

export interface YamlFile {
  value: unknown;
  /** The line on which each row starts, if the file is a list or has one under `cases`. */
  rowLines: number[];
}

/** Reads YAML, and so JSON too. In a file of `rows`, each row's own fields count as text to be matched. */
export async function readYaml(
  source: Source,
  path: string,
  holds: "settings" | "rows" | "foreign",
): Promise<YamlFile> {
  const text = await readText(source, path, MAX_YAML_BYTES, "Use JSONL, which is streamed.");
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line;
  try {
    // A closing line of --- starts a second document, with nothing in it.
    // A pretty error would quote the line, and the line may hold a pasted key.
    const document = parseDocument(text.replace(/\n---[ \n]*$/, "\n"), {
      lineCounter,
      prettyErrors: false,
      merge: true,
    });
    const slip = holds === "foreign" ? undefined : slipIn(document, text, holds);
    if (slip) throw Object.assign(new Error(slip.problem), { line: lineAt(slip.offset) });
    const [problem] = [...document.errors, ...document.warnings];
    if (problem) throw Object.assign(problem, { line: lineAt(problem.pos[0]) });
    const list = isMap(document.contents) ? document.get("cases") : document.contents;
    // Another tool's file means what that tool takes it to mean.
    if (holds !== "foreign") keepSpelling(document, holds === "rows" ? list : undefined);
    const rowLines = isSeq<Node>(list) ? list.items.map((item) => lineAt(item.range?.[0])) : [];
    const value: unknown = document.toJS({ maxAliasCount: MAX_ALIASES });
    if (isDeeperThan(value, MAX_DEPTH + 2)) throw new Error(`it is nested over ${MAX_DEPTH} levels deep`);
    return { value, rowLines };
  } catch (error) {
    const line = error instanceof Error && "line" in error ? `:${error.line}` : "";
    throw badInput("invalid_yaml", `${source.name(path)}${line}: not valid YAML: ${problemOf(error)}`, error);
  }
}

/** The parser's own words name neither limit. */
function problemOf(error: unknown): string {
  const message = messageOf(error);
  if (message.startsWith("Source contains multiple")) return "a second document starts here. Remove the line of ---";
  if (message.startsWith("Excessive alias count")) return `its aliases expand over ${MAX_ALIASES} times`;
  return message.startsWith("Maximum call stack") ? `it is nested over ${MAX_DEPTH} levels deep` : message;
}

/** YAML reads `1.10` as 1.1 and `007` as 7. Where the value is text to be matched, what was typed is what was meant. */
function keepSpelling(document: Document, rows: unknown): void {
  visit(document, {
    Scalar(position, scalar, path) {
      if (position === "key" || typeof scalar.value !== "number" || scalar.source === String(scalar.value)) return;
      const depth = path.findLastIndex((node) => isPair(node));
      const [list, owner, pair] = [path[depth - 2], path[depth - 1], path[depth]];
      const key = isPair(pair) && isScalar(pair.key) ? pair.key.value : undefined;
      const isMatched = (key === "value" && isMap(owner) && owner.has("type")) || (rows && list === rows);
      const isLongId = losesDigits(scalar.source ?? "", key);
      if (isMatched || isLongId) scalar.value = scalar.source;
    },
  });
}
