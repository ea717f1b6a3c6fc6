import { oneLine } from "./layout.ts";

/** What Markdown or GitHub would make something of: markup, a link, a mention, an emoji, a formula. */
const ACTIVE = /[\\`*_[\]<>&~|@#]|\$(?![\d.,]+$)|:\S|www\./i;

/** One line in which nothing is markup. Escapes do not stop GitHub from linking or mentioning; code spans do. */
export function plain(text: string, length = 400): string {
  const words = oneLine(text, length).split(" ");
  return words.map((word) => (ACTIVE.test(word) ? code(word) : word)).join(" ");
}

/** A bar would end a table's cell even here, and a backtick the span, so each gives way to a look-alike. */
function code(word: string): string {
  return `\`${word.replaceAll("|", "¦").replaceAll("`", "ˋ")}\``;
}

/** Lines shown as they are. Each starts with gate's own words, so none can close the fence. */
export function fenced(facts: [label: string, text: string][], length: number): string {
  return ["```text", ...facts.map(([label, text]) => `${label.padEnd(10)} ${oneLine(text, length)}`), "```"].join("\n");
}

export function bullets(lines: readonly string[], most = lines.length): string {
  const more = lines.length > most ? [`and ${lines.length - most} more`] : [];
  return [...lines.slice(0, most), ...more].map((line) => `- ${plain(line)}`).join("\n");
}

/** The first `textColumns` are set left, and the rest right. Empty when there are no rows. */
export function markdownTable(header: string[], rows: string[][], textColumns = 1, cellLength = 80): string {
  if (rows.length === 0) return "";
  const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  const rule = header.map((_name, column) => (column < textColumns ? ":--" : "--:"));
  return [header, rule, ...rows.map((row) => row.map((cell) => plain(cell, cellLength)))].map(line).join("\n");
}

/** A section is left out when it has nothing under its heading. */
export function section(heading: string, ...parts: string[]): string {
  return parts.some(Boolean) ? [heading, ...parts].filter(Boolean).join("\n\n") : "";
}

export function page(...parts: string[]): string {
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}
