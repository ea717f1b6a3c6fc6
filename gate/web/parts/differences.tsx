import { type ChangeObject, diffWordsWithSpace, structuredPatch } from "diff";
import type { VNode } from "preact";
import { visible, visibleLines } from "../../../registry/wording.ts";

/** Past this, two texts have little in common, and finding it would freeze the page. */
const MOST_EDITS = 1000;

export function linesChanged(before: string, after: string): string[] {
  const hunks = structuredPatch("", "", before, after, "", "", { context: 4, maxEditLength: MOST_EDITS })?.hunks;
  const whole = (sign: string, text: string): string[] =>
    text
      .split("\n")
      .slice(0, -1)
      .map((line) => sign + line);
  return (
    hunks?.flatMap(({ lines }, index) => (index > 0 ? ["@@", ...lines] : lines)) ?? [
      ...whole("-", before),
      ...whole("+", after),
    ]
  );
}

/** The lines of a unified diff. */
export function Patch({ lines }: { lines: readonly string[] }): VNode {
  return (
    <pre class="patch">
      {lines.map((line, index) => {
        const Line = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span";
        return (
          <Line key={index} class={/^[@\\]/.test(line) ? "muted" : undefined}>
            {visible(line)}
          </Line>
        );
      })}
    </pre>
  );
}

export type Words = Pick<ChangeObject<string>, "value" | "added" | "removed">[];

export function wordsChanged(before: string, after: string): Words {
  return (
    diffWordsWithSpace(before, after, { maxEditLength: MOST_EDITS }) ?? [
      { value: before, added: false, removed: true },
      { value: after, added: true, removed: false },
    ]
  );
}

/** One side's whole text, with what the other lacks marked. The mark is not green: a change is not an improvement. */
export function Marked({ words, side }: { words: Words; side: "before" | "after" }): VNode {
  const own = words.filter(({ added, removed }) => !(side === "before" ? added : removed));
  const runs: { text: string; isChanged: boolean }[] = [];
  for (const [index, { value, added, removed }] of own.entries()) {
    const last = runs.at(-1);
    // A space or a comma that two different sentences happen to share only breaks up the mark.
    const isJoint = last?.isChanged === true && index < own.length - 1 && /^[\s\p{P}]{1,2}$/u.test(value);
    const isChanged = added || removed || isJoint;
    if (last?.isChanged === isChanged) last.text += value;
    else runs.push({ text: value, isChanged });
  }
  return (
    <pre>
      {runs.map(({ text, isChanged }, index) =>
        isChanged ? <mark key={index}>{visibleLines(text)}</mark> : visibleLines(text),
      )}
    </pre>
  );
}
