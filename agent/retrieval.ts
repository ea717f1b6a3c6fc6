import { parse } from "node:path/posix";
import MiniSearch from "minisearch";
import type { Retrieval } from "../registry/agent-parts.ts";
import type { Code } from "../registry/code.ts";
import type { Fields } from "../registry/fields.ts";
import { compileTemplate } from "../registry/template.ts";
import type { ContextStep } from "./trace.ts";

export type Retriever = (fields: Fields) => ContextStep[];

const DEFAULT_TOP_K = 3;
const PASSAGE_CHARS = 1500;
const MOST_QUERY_CHARS = 4000;

/** Keyword search (BM25) over the bundle's own documents. It gives the same passages on every run. */
export async function openRetriever(
  { documents, query, topK = DEFAULT_TOP_K }: Retrieval,
  code: Code,
  read: (digest: string) => Promise<Uint8Array>,
): Promise<Retriever> {
  const passages: ContextStep[] = [];
  for (const document of documents) {
    const digest = code[document] ?? "";
    const { name } = parse(document);
    for (const content of split(new TextDecoder().decode(await read(digest)))) {
      passages.push({ kind: "context", name, document, digest, content, latencyMs: 0 });
    }
  }
  const index = new MiniSearch({ fields: ["name", "content"] });
  index.addAll(passages.map(({ name, content }, id) => ({ id, name, content })));
  const template = compileTemplate(query);
  return (fields) => {
    const hits = index.search(template.render(fields).slice(0, MOST_QUERY_CHARS)).slice(0, topK);
    return hits.flatMap(({ id }) => passages[id] ?? []);
  };
}

/** Paragraphs, joined for as long as they fit in a passage. One that is too long is cut at spaces. */
function split(text: string): string[] {
  const pieces = new RegExp(`[^]{1,${PASSAGE_CHARS}}(?=\\s|$)|[^]{${PASSAGE_CHARS}}`, "gu");
  const passages: string[] = [];
  for (const piece of text.split(/\n\s*\n/).flatMap((paragraph) => paragraph.trim().match(pieces) ?? [])) {
    const last = passages.at(-1);
    if (last !== undefined && last.length + piece.length < PASSAGE_CHARS)
      passages[passages.length - 1] += `\n\n${piece}`;
    else passages.push(piece.trim());
  }
  return passages;
}
