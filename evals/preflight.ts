import { pricerFor } from "../models/prices.ts";
import type { Registered } from "../registry/bundle.ts";
import { badInput } from "../registry/errors.ts";
import { nearMatch, quote } from "../registry/wording.ts";
import type { Policy } from "./policy.ts";
import type { Suite } from "./suite/suite.ts";

/** A limit that cannot be measured is an error before the run, not a silent pass after it. */
export async function requirePrices(bundles: readonly Registered[], policy: Policy): Promise<void> {
  if (!policy.cost || bundles.length < 2) return;
  for (const { version, bundle } of bundles) {
    // An outside agent reports its own cost, or leaves the verdict open.
    if (!bundle.model) continue;
    const isRecorded = bundle.model.provider === "fixture" && bundle.model.answers;
    if (!isRecorded && (await pricerFor(bundle.model))) continue;
    const advice = "Give its bundle model.price: { input, output }, in dollars for a million tokens.";
    const problem = isRecorded ? "recorded answers have no cost." : `its model has no known price. ${advice}`;
    throw badInput("unknown_price", `policy.cost cannot be measured on ${version}: ${problem}`);
  }
}

/**
 * A misspelt tool would be "never called", and a misspelt mock would let a read go live. A name that is like nothing
 * in these bundles is let be: a suite also serves bundles with other tools.
 */
export function requireSpelling(bundles: readonly Registered[], { mentions }: Suite): void {
  const tools = bundles.flatMap(({ bundle }) => bundle.tools ?? []);
  const known = {
    tool: tools.map(({ name }) => name),
    argument: tools.flatMap(({ name, parameters = "{}", bind }) =>
      Object.keys({ ...JSON.parse(parameters).properties, ...bind }).map((key) => `${name}.${key}`),
    ),
    guard: bundles.flatMap(({ bundle }) => bundle.guards ?? []).map(({ name }) => name),
  };
  for (const kind of ["tool", "guard", "argument"] as const) {
    for (const name of mentions[kind]) {
      const near = !known[kind].includes(name) && nearMatch(name, known[kind], 2);
      if (!near) continue;
      throw badInput(
        "invalid_check",
        `The suite names the ${kind} ${quote(name)}, which no bundle here has. Did you mean ${quote(near)}?`,
      );
    }
  }
  // An outside agent asks under the name "agent", for tools that its bundle need not list.
  if (bundles.some(({ bundle }) => bundle.run)) return;
  const askers = [...known.guard, ...known.tool];
  for (const name of mentions.approval) {
    const near = !askers.includes(name) && nearMatch(name, askers, 2);
    if (!near) continue;
    const problem = `A case's approvals name ${quote(name)}, which is no guard or tool of a bundle here.`;
    throw badInput("invalid_input", `${problem} Did you mean ${quote(near)}?`);
  }
}
