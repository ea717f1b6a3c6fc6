import * as z from "zod";
import type { Setting } from "../../agent/run.ts";
import type { Fields } from "../../registry/fields.ts";

const WORDS = new Map([
  ...["approve", "yes", "true"].map((word) => [word, "approved"] as const),
  ...["reject", "no", "false"].map((word) => [word, "rejected"] as const),
  ["expire", "expired"],
]);

const Decision = z.preprocess(
  (word) =>
    word instanceof Object ? word : (WORDS.get(String(word).trim().toLowerCase()) ?? String(word).trim().toLowerCase()),
  z.string().pipe(z.enum(["approved", "rejected", "expired", "undecided"])),
);

/** What the approver says under evaluation: one decision for all, or one by the name of a tool or a guard. */
export const Approvals = z.union([z.record(z.string(), Decision), Decision]);

/** The part of a case that plays the world around the agent. */
export interface Script {
  mocks?: Fields | undefined;
  approvals?: z.infer<typeof Approvals> | undefined;
}

export function scriptedDecider({ approvals }: Script): Setting["decide"] {
  if (typeof approvals !== "object") return () => approvals ?? "undecided";
  const decisions = new Map(Object.entries(approvals));
  return ({ guard, tool }) => decisions.get(guard) ?? decisions.get(tool) ?? "undecided";
}
