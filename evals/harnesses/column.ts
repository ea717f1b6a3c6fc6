import { badInput } from "../../registry/errors.ts";
import { quote } from "../../registry/wording.ts";

/**
 * Which of a file's prompts or scorers is meant: `wanted` is its name, or its place counted from 1.
 * Several are never pooled, since a gain in one could hide a loss in another.
 */
export function chooseColumn(file: string, kind: string, names: readonly string[], wanted: string | undefined): number {
  if (wanted === undefined && names.length <= 1) return 0;
  const named = names.flatMap((name, index) => (name === wanted || String(index + 1) === wanted ? [index] : []));
  if (named.length === 1 && named[0] !== undefined) return named[0];
  const problem = wanted === undefined ? `has more than one ${kind}` : `has no one ${kind} ${quote(wanted)}`;
  const choices = names.map((name, index) => `\n  ${file}#${index + 1}  ${quote(name)}`).join("");
  throw badInput("ambiguous_results", `${file} ${problem}. Name one:${choices}`);
}
