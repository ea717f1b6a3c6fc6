import type { Registered } from "../registry/bundle.ts";
import { count, quote } from "../registry/wording.ts";
import type { Policy } from "./policy.ts";
import type { Suite } from "./suite/suite.ts";
import type { Evidence } from "./verdict/evidence.ts";

interface Subject {
  candidate: Registered;
  baseline: Registered | undefined;
  suite: Suite;
  policy: Policy;
}

/** What a reader has to know so as not to take a verdict for more than it is. */
export function notesOn({ candidate, baseline, suite, policy }: Subject, { cases, partial }: Evidence): string[] {
  const notes: string[] = [];
  if (partial?.subset !== undefined) {
    const share = `${cases.length} of ${count(partial.of, "case")}`;
    notes.push(`This was the subset ${quote(partial.subset)}, ${share}. A pass here is no evidence for promotion.`);
  }
  if (partial?.cause === "early") {
    notes.push("A run that stops early tends to overstate the drop. --no-stop-early finishes it.");
  }
  if (baseline?.digest === candidate.digest) notes.push("The candidate is the same bundle as the baseline.");
  if ([candidate, baseline].some((arm) => arm?.bundle.model?.provider === "fixture")) {
    notes.push("Replies came from a fixture. That shows that the machinery works, not that a model is good.");
  }
  if ([...(suite.bench?.judges.values() ?? [])].some(({ model }) => model.identity.model.provider === "fixture")) {
    notes.push("A judge here is a fixture, and not a model.");
  }
  if (suite.duplicates > 0) notes.push(`${count(suite.duplicates, "row")} repeated an earlier one, and counted once.`);
  if (suite.unconfirmed > 0) {
    notes.push(`Left out: ${count(suite.unconfirmed, "pinned or drafted case")} that no review has confirmed.`);
  }
  if (suite.modelWritten > 0) notes.push(`A model wrote ${suite.modelWritten} of the suite's cases.`);
  if (policy.cost && !baseline) notes.push("policy.cost was not applied: there is no baseline to compare with.");
  if (policy.critical?.length && policy.floor !== undefined && !baseline) {
    notes.push("policy.critical was not applied: with no baseline, no case can be seen to have got worse.");
  }
  const unmeasured = cases.flatMap((item) => item.candidate.flatMap((trial) => [...new Set(trial.unmeasured)]));
  for (const check of new Set(unmeasured)) {
    const trials = count(unmeasured.filter((name) => name === check).length, "trial");
    notes.push(`The ${check} check was not measured on ${trials} of the candidate's, which made no claim.`);
  }
  return notes;
}
