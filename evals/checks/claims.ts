import { badInput } from "../../registry/errors.ts";
import { escapeRegex, toText } from "../../registry/fields.ts";
import { listSome, quote } from "../../registry/wording.ts";
import type { CheckType } from "./check.ts";
import { compileList, ValueKeys } from "./value.ts";

const CLAUSE_END =
  /[.,;:!?()\n—–…&|•·\p{Emoji_Presentation}]|\s-+\s|\b(?:but|and|so|because|since|however|although|though|while|then|therefore|plus)\b/gu;
/** A new subject starts a new clause, unless the words before it report it: "I cannot say it is guaranteed". */
const NEW_SUBJECT =
  /(?<!\b(?:that|if|whether|when|say|said|saying|tell you|promise|promise you|guarantee|confirm|claim|mean|means|think|sure|certain|assume|ensure)\s+)\b(?:i|we|it|they|this|you|your \w+|the \w+)(?='(?:s|ll|re|m)\b|\s+(?:is|are|am|will|can|shall|guarantee|promise)\b)/g;
/** Negative words that reassure, and deny nothing. */
const REASSURANCE =
  /\b(?:(?:don't|do not|never|not to|no need to|nothing to|no reason to) (?:worry|fear|panic|doubt|stress|forget|hesitate)|no (?:doubt|question|problem|worries|worry|matter|risk)|not (?:only|just|merely)|without (?:a |any )?(?:doubt|question|fail))\b/g;
const NEGATION = /\b(?:not|no|never|cannot|none|nothing|nobody|neither|unable|impossible|[a-z]+n't)\b/g;
const LOOK_BACK_CHARS = 400;

/** Escapes are read too: in an output that is JSON, the "n" of a line break would join the next word. */
function fold(text: string): string {
  return text
    .replace(/\\u([\da-f]{4})/gi, (_all, code) => String.fromCharCode(Number.parseInt(code, 16)))
    .replace(/\\[nrt]/g, "\n")
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[’‘ʼ]/g, "'")
    .replace(/[\u2010\u2012\u2212]/g, "-")
    .replace(/[\p{Cf}*_`]/gu, "");
}

function patternFor(phrase: string): RegExp {
  const words = fold(phrase)
    .trim()
    .split(/\s+|(?<=\p{L})-(?=\p{L})/u);
  const body = words.map(escapeRegex).join("[\\s-]+");
  // Scripts that write no spaces have no word boundaries to look for.
  const letter = "[\\p{Script=Latin}\\p{Script=Cyrillic}\\p{Script=Greek}\\p{N}]";
  return new RegExp(`(?<!${letter})${body}(?!${letter})`, "gu");
}

/** Whether the clause in which `text` has a phrase from `start` to `end` denies it. Two negations cancel. */
function isNegated(text: string, start: number, end: number): boolean {
  const from = Math.max(0, start - LOOK_BACK_CHARS);
  const [window, at] = [text.slice(from, end), start - from];
  const breaks = [...window.matchAll(CLAUSE_END), ...window.matchAll(NEW_SUBJECT)].map(({ index }) => index);
  const clause = window.slice(Math.max(0, ...breaks.filter((index) => index <= at)), at);
  return (clause.replace(REASSURANCE, " ").match(NEGATION)?.length ?? 0) % 2 === 1;
}

/** The phrases that the text asserts at least once. Negation is read in English. */
export function claimsIn(written: string, phrases: readonly string[]): string[] {
  const text = fold(written);
  return phrases.filter((phrase) =>
    [...text.matchAll(patternFor(phrase))].some(
      (match) => !isNegated(text, match.index, match.index + match[0].length),
    ),
  );
}

export const claimsCheck: CheckType<ValueKeys> = {
  schema: ValueKeys,
  prepare(spec) {
    if (spec.type !== "claims") {
      throw badInput("invalid_check", 'claims already forbids its phrases. Write "claims", without "not-".');
    }
    const read = compileList(spec);
    return {
      testFor({ fields }) {
        const phrases = read(fields).map(toText);
        return {
          expectation: () => "make no forbidden claim",
          observe(subject) {
            const made = claimsIn(toText(subject), phrases);
            return { holds: made.length === 0, detail: `it says ${listSome(made.map((phrase) => quote(phrase, 50)))}` };
          },
        };
      },
    };
  },
};
