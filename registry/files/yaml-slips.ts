import { type Document, isMap, isScalar, type Scalar, visit, type YAMLMap } from "yaml";

export interface Slip {
  offset: number | undefined;
  problem: string;
}

/** The first place where YAML would read something other than what its writer sees. No problem quotes the file. */
export function slipIn(document: Document, text: string, holds: "settings" | "rows"): Slip | undefined {
  let slip: Slip | undefined;
  const stopAt = (node: Scalar | YAMLMap, problem: string | undefined): symbol | undefined => {
    if (problem === undefined) return undefined;
    slip = { offset: node.range?.[0], problem };
    return visit.BREAK;
  };
  // In a file that does not parse, the parser's own fault comes first, unless it is down to indenting that cannot be seen.
  const parses = document.errors.length === 0;
  visit(document, {
    Map: (_position, map) => (parses ? stopAt(map, inBraces(map)) : undefined),
    Scalar(position, scalar) {
      if (scalar.type !== "PLAIN" || typeof scalar.value !== "string") return undefined;
      if (position === "key") return stopAt(scalar, scalar.value.startsWith("\u00a0") ? UNSEEN_INDENT : undefined);
      const end = scalar.range?.[1] ?? 0;
      return parses ? stopAt(scalar, inBareText(scalar.value, text.slice(end, end + 3), holds)) : undefined;
    },
  });
  return slip;
}

const UNSEEN_INDENT = "the line is indented with no-break spaces. Type plain spaces in their place";

function inBraces({ flow, items }: YAMLMap): string | undefined {
  if (!flow) return undefined;
  if (items.some(({ key }) => isMap(key))) {
    return 'a value that starts with {{ needs quotes around it, as in "{{ expected }}"';
  }
  if (!items.some(({ key, value }) => isScalar(key) && value === null)) return undefined;
  return "between { and }, a key has no value. Put quotes around text with a comma, and write decimals with a point";
}

/** Rows hold other people's words, with their hashtags and quotations. Settings hold their writer's comments. */
function inBareText(value: string, after: string, holds: "settings" | "rows"): string | undefined {
  if ((holds === "rows" ? /^ #[^\s#]/ : /^ #\d/).test(after)) {
    return "the text would end at its #. Put quotes around it, or a space after the # if that starts a comment";
  }
  if (holds === "settings" && /^[“„‘].*[”“’]$/s.test(value)) {
    return "curly quotes would be part of the text. Use straight ones, around them if they are meant";
  }
  return undefined;
}
