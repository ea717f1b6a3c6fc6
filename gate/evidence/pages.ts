import { percent } from "../../evals/verdict/figures.ts";
import { abbreviate, count } from "../../registry/wording.ts";
import { bullets, markdownTable, page, plain, section } from "../reports/markdown-text.ts";
import type { StageResult } from "./live.ts";
import type { Readiness, RiskReview } from "./readiness.ts";

/** What the suite is made of, with names redacted. */
export interface SuiteFacts {
  digest: string;
  cases: number;
  /** How many cases have each class, tag, label and metric, and how many checks each type. */
  counts: Record<"Class" | "Tag" | "Label" | "Metric" | "Check type", [string, number][]>;
  duplicates: number;
  unconfirmed: number;
  modelWritten: number;
  pinned: number;
  controls: number;
}

const OUTCOMES = {
  advanced: "advanced",
  activated: "activated",
  rolledBack: "rolled back",
  rolloutStarted: "ended by the next rollout",
  open: "not ended",
};

export function readinessPage(title: string, review: Readiness, stages: readonly StageResult[]): string {
  const stageRows = stages.map(({ stage, share, outcome, unproven, evidence }) => [
    stage === "canary" ? `canary at ${percent(share)}` : stage,
    `${OUTCOMES[outcome]}${unproven ? ", unproven" : ""}`,
    String(evidence.requests.candidate),
    String(evidence.keys.candidate),
  ]);
  return page(
    `# ${review.recommendation === "launch" ? "Launch" : "No launch"}: ${plain(title)}`,
    "gate derived this review from the evidence in this pack. `gate verify` checks that none of it has changed.",
    section(
      "## Blockers",
      bullets(review.blockers.map(({ code, message }) => `${code.replaceAll("_", " ")}: ${message}`)) || "None.",
    ),
    section("## What the evidence covers", bullets(review.caveats)),
    section("## Risks", markdownTable(["Risk", "Detected by", "State"], review.risks.map(riskRow), 3, 400)),
    section(
      "## Live stages",
      markdownTable(["Stage", "Outcome", "Requests", "Keys"], stageRows, 2) || "It has been through none.",
    ),
    section("## Approval boundaries", bullets(review.approvalBoundaries)),
    section("## What is monitored", bullets(review.monitored)),
    section("## What triggers a rollback", bullets(review.rollbackTriggers)),
  );
}

function riskRow({ risk, labels, state, accepted }: RiskReview): string[] {
  const detectors = labels.map(({ name, rate, limit }) => {
    const rule = limit === null ? "no limit" : limit === "never" ? "never allowed" : `at most ${percent(limit)}`;
    return `${name} (${percent(rate)} of trials, ${rule})`;
  });
  return [risk, detectors.join("; ") || "nothing", accepted ? `${state}. Accepted: ${accepted}` : state];
}

export function suitePage(agent: string, suite: SuiteFacts): string {
  const tables = Object.entries(suite.counts).map(([kind, rows]) =>
    markdownTable(
      [kind, kind === "Check type" ? "Checks" : "Cases"],
      rows.map(([name, size]) => [name, String(size)]),
    ),
  );
  return page(
    `# The suite of ${plain(agent)}`,
    `${count(suite.cases, "case")}, with the digest ${abbreviate(suite.digest)}. This is the suite as it was when the pack was made.`,
    bullets([
      `Pinned from failures: ${suite.pinned}`,
      `Written by a model: ${suite.modelWritten}`,
      `Left out until a review confirms them: ${suite.unconfirmed}`,
      `Repeated rows, counted once: ${suite.duplicates}`,
      `Replies with a known right score, which the checks must get right: ${suite.controls}`,
    ]),
    ...tables,
    "gate cannot tell how well these cases stand for real traffic.",
  );
}
