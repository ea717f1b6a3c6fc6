import { maxAgeMs, type Policy } from "../evals/policy.ts";
import { manifestOf } from "../evals/suite/manifest.ts";
import type { Suite } from "../evals/suite/suite.ts";
import { canonicalJson, shortHash } from "../registry/digest.ts";
import { GateError } from "../registry/errors.ts";
import { gitRevision } from "../registry/files/git.ts";
import { DAY_MS } from "../registry/time.ts";
import { count, listSome } from "../registry/wording.ts";
import { withSuite } from "./operations/suite.ts";
import { readProject } from "./project.ts";
import type { Workspace } from "./workspace.ts";

/** How the policy and suite have become easier since `revision`. A change is judged by the rules that it brings. */
export async function loosenedSince(workspace: Workspace, suite: Suite, revision: string): Promise<string[]> {
  const { project } = workspace;
  const lines: string[] = [];
  try {
    const source = await gitRevision(revision, project.folder);
    if (!(await source.has(project.path))) return [`There is no ${source.name(project.path)}, so the rules are new.`];
    const before = await readProject(source, project.path);
    lines.push(...loosenedPolicy(before.policy, project.policy));
    if (canonicalJson(before.stages) !== canonicalJson(project.stages)) lines.push("The stages were changed.");
    const then = { ...workspace, project: before, files: source };
    lines.push(
      ...(await withSuite(then, (earlier) => [...loosenedSuite(earlier, suite), ...reversedDecisions(earlier, suite)])),
    );
  } catch (error) {
    if (!(error instanceof GateError) || error.blame !== "input") throw error;
    lines.push(`The rules at ${revision} cannot be read, so they may have been stricter: ${error.message}`);
  }
  return lines;
}

/** Each limit by its path. For `least` a higher figure is stricter, and for `most` a lower one. */
function limitsOf(policy: Policy): Record<"least" | "most", Map<string, number | undefined>> {
  const under = (key: string, limits: Record<string, number> = {}): [string, number][] =>
    Object.entries(limits).map(([name, limit]) => [`${key}.${name}`, limit]);
  const byClass = Object.entries(policy.latency?.classes ?? {});
  return {
    least: new Map([["floor", policy.floor], ["repeats", policy.repeats], ...under("floors", policy.floors)]),
    most: new Map([
      ["margin", policy.margin],
      ["cost.maxIncrease", policy.cost?.maxIncrease],
      ["latency.p95Ms", policy.latency?.p95Ms],
      ["maxAgeDays", maxAgeMs(policy) / DAY_MS],
      ...under("budgets", policy.budgets),
      ...byClass.map(([name, { p95Ms }]): [string, number] => [`latency.classes.${name}.p95Ms`, p95Ms]),
    ]),
  };
}

const WEIGHED = [
  "floor",
  "floors",
  "repeats",
  "margin",
  "cost",
  "latency",
  "maxAgeDays",
  "budgets",
  "critical",
  "never",
];

function loosenedPolicy(before: Policy, after: Policy): string[] {
  const lines: string[] = [];
  const [old, now] = [limitsOf(before), limitsOf(after)];
  for (const kind of ["least", "most"] as const) {
    for (const [key, was] of old[kind]) {
      const is = now[kind].get(key);
      if (was === undefined) continue;
      if (is === undefined) lines.push(`policy.${key} was ${was}, and is no longer set.`);
      else if (kind === "least" ? is < was : is > was) lines.push(`policy.${key} went from ${was} to ${is}.`);
    }
  }
  // With no margin, any drop that is shown to be real blocks.
  if (before.margin === undefined && after.margin) lines.push(`policy.margin now accepts a loss of ${after.margin}.`);
  for (const key of ["critical", "never"] as const) {
    const gone = before[key]?.filter((name) => !after[key]?.includes(name)) ?? [];
    if (gone.length > 0) lines.push(`policy.${key} no longer has ${listSome(gone)}.`);
  }
  const others = new Map(Object.entries(after));
  for (const key of new Set([...Object.keys(before), ...others.keys()])) {
    const isSame = canonicalJson(Reflect.get(before, key)) === canonicalJson(others.get(key));
    if (!isSame && !WEIGHED.includes(key)) lines.push(`policy.${key} was changed.`);
  }
  return lines;
}

/** Whether an edit makes a case or a check easier cannot be known, so every edit is listed. */
function loosenedSuite(before: Suite, after: Suite): string[] {
  if (before.digest === after.digest) return [];
  const [old, now] = [contentOf(before), contentOf(after)];
  const removed = [...old.cases.keys()].filter((id) => !now.cases.has(id));
  const edited = [...old.cases].flatMap(([id, hash]) => ((now.cases.get(id) ?? hash) === hash ? [] : [id]));
  const checks = [...old.checks].flatMap(([text, type]) => (now.checks.has(text) ? [] : [type]));
  const controls = new Set(manifestOf(after).controls);
  const recoded = [...old.hashes].filter((hash) => !now.hashes.has(hash)).length - removed.length - edited.length;
  return [
    removed.length > 0 && `${count(removed.length, "case was", "cases were")} removed: ${listSome(removed)}.`,
    edited.length > 0 && `${count(edited.length, "case was", "cases were")} edited: ${listSome(edited)}.`,
    checks.length > 0 && `${count(checks.length, "check was", "checks were")} removed or edited: ${listSome(checks)}.`,
    recoded > 0 && `The files behind the checks of ${count(recoded, "case")} were edited.`,
    manifestOf(before).controls.some((hash) => !controls.has(hash)) && "Controls were removed or edited.",
  ].filter((line) => typeof line === "string");
}

/** A judge's file is in no digest, and one word changed in it can lift a block. */
function reversedDecisions(before: Suite, after: Suite): string[] {
  const now = after.bench?.recorded();
  const reversed = [...(before.bench?.recorded() ?? [])].filter(([key, was]) => (now?.get(key) ?? was) !== was).length;
  if (reversed === 0) return [];
  return [`${count(reversed, "recorded decision of a judge was", "recorded decisions of a judge were")} reversed.`];
}

function contentOf(suite: Suite): { cases: Map<string, string>; checks: Map<string, string>; hashes: Set<string> } {
  const manifest = manifestOf(suite);
  return {
    cases: new Map(suite.cases.map((item) => [item.id, shortHash(canonicalJson(suite.requestOf(item)))])),
    checks: new Map(manifest.checks.map((check) => [canonicalJson(check), check.type])),
    hashes: new Set(manifest.cases),
  };
}
