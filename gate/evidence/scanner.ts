/** Names the first kind of sensitive thing that a text holds. `isSetting` is for a model's name, which often has a date. */
export type Scanner = (text: string, isSetting?: boolean) => string | undefined;

const SHORTEST_KNOWN = 6;

const ALWAYS: [kind: string, pattern: RegExp][] = [
  ["email", /[\p{L}\p{N}_.+-]\s?(?:@|\[at\]|\(at\))\s?[\p{L}\p{N}-]+(?:\.|\s?\[dot\]\s?)\p{L}/iu],
  ["secret", /-----BEGIN|(?<![a-z])(?:sk|pk|rk|xox[a-z]|gh[pousr]|glpat|hf|npm|whsec)[-_][\w-]{8}|github_pat_/i],
  ["secret", /AKIA[A-Z\d]{12}|AIza[\w-]{20}|eyJ[\w-]{8}|\b(?:[Bb]earer|Basic) [\w+/=.-]{12}|:\/\/[^\s/]{1,200}@/],
  ["secret", /(?:pass(?:word|wd|phrase|code)|secret|token|api.?key|authorization|\bpin)\\?["']?\s{0,3}(?:[:=]|is\b)/i],
  ["path", /(?<![\w.:/<-])(?:~|\.\.)?\/[\w.@-]+\/[\w.@-]|(?<!\w)[a-z]:[\\/][\w\\]|\\\\[\w.-]+\\|file:\/|~\/\w/i],
];

const IN_DATA: [kind: string, pattern: RegExp][] = [
  ["number", /\p{Nd}{6}|(?:\p{Nd}[\s./()-]{0,2}){7}\p{Nd}|\b[A-Z]{2}\d{2}(?: ?[A-Z\d]{4}){3}/u],
];

/** `known` are exact texts that must not leave, by kind: the values of keys, and local folders. */
export function scannerFor(known: Record<string, readonly string[]>, patterns: readonly string[]): Scanner {
  const exact = Object.entries(known).flatMap(([kind, texts]) =>
    texts.filter(({ length }) => length >= SHORTEST_KNOWN).map((text) => ({ kind, text: text.toLowerCase() })),
  );
  const always = [...ALWAYS, ...patterns.map((source): [string, RegExp] => ["pattern", new RegExp(source, "i")])];
  return (written, isSetting = false) => {
    for (const text of new Set([written, plainly(written)])) {
      const lower = text.toLowerCase();
      const found =
        exact.find((item) => lower.includes(item.text))?.kind ??
        (isSetting ? always : [...always, ...IN_DATA]).find(([, pattern]) => pattern.test(text))?.[0];
      if (found) return found;
      if (!isSetting && text.match(/[A-Za-z\d+=]{20,}/g)?.some(looksRandom)) return "secret";
    }
    return undefined;
  };
}

/** Without the encodings and invisible characters that would hide a match from a pattern and not from a reader. */
function plainly(text: string): string {
  const char = (code: string, base: number): string => String.fromCharCode(Number.parseInt(code, base));
  return text
    .replace(/%([\da-f]{2})|\\u([\da-f]{4})/gi, (_all, short, long) => char(short ?? long, 16))
    .replace(/&#(\d{2,5});/g, (_all, code) => char(code, 10))
    .replace(/\\[nrt]/g, " ")
    .replaceAll("\\/", "/")
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "");
}

function looksRandom(word: string): boolean {
  return /\d/.test(word) || (word.match(/[a-z][A-Z]/g)?.length ?? 0) >= 5;
}
