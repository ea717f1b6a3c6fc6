import { visibleLines } from "../../registry/wording.ts";

/** Text that is already markup. Whatever is not of this class gets escaped. */
export class Markup {
  constructor(readonly text: string) {}
}

type Part = Markup | string | number | false | null | undefined | readonly Part[];

/** HTML or XML, in which every value is text unless it was made by this same tag. */
export function markup(strings: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(strings.reduce((text, next, index) => text + render(parts[index - 1]) + next));
}

function render(part: Part): string {
  if (part instanceof Markup) return part.text;
  if (Array.isArray(part)) return part.map(render).join("");
  if (part === false || part == null) return "";
  // XML has no way to write most control characters or U+FFFF, even as a reference.
  const text = visibleLines(String(part)).replace(/[\ufffe\uffff]/g, "\ufffd");
  return text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}
