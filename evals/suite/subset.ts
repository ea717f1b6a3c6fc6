import { badInput, locate } from "../../registry/errors.ts";
import { ownValue } from "../../registry/fields.ts";
import { quote, suggest } from "../../registry/wording.ts";
import { compileWhen } from "../checks/when.ts";
import type { Case, Suite } from "./suite.ts";

/** The cases of a subset that gate.yaml names. */
export function subsetOf(suite: Suite, name: string): Case[] {
  const condition = ownValue(suite.subsets, name);
  if (condition === undefined) {
    throw badInput(
      "unknown_subset",
      `suite.subsets has no ${quote(name)}. ${suggest(name, Object.keys(suite.subsets))}`,
    );
  }
  try {
    const applies = compileWhen(condition);
    const cases = suite.cases.filter((item) => applies({ ...suite.requestOf(item).fields, id: item.id }));
    if (cases.length === 0) throw badInput("no_cases", "it matches no case.");
    return cases;
  } catch (error) {
    throw locate(error, `suite.subsets.${name}`);
  }
}
