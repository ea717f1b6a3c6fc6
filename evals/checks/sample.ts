import * as z from "zod";
import { addReportedSteps, OutsideReply } from "../../agent/outside-reply.ts";
import { Ending, type Trace } from "../../agent/trace.ts";
import { type Fields, toText } from "../../registry/fields.ts";
import { optionalCell, structuredCell } from "../cells.ts";
import type { TrialScore } from "../verdict/evidence.ts";
import type { Scorer } from "./compile.ts";
import { scoreTrace } from "./score.ts";

/** A reply that was written down rather than run: a control, or a labelled row. */
export const Sample = z.object({
  output: z.unknown().nonoptional(),
  outcome: optionalCell(Ending),
  steps: structuredCell(OutsideReply.shape.steps.unwrap()),
});
export type Sample = z.infer<typeof Sample>;

/** Without steps, only the checks of the output apply. Undefined when that leaves none. */
export async function scoreSample(
  { output, outcome = "finish", steps }: Sample,
  fields: Fields,
  scorers: readonly Scorer[],
): Promise<TrialScore | undefined> {
  const usable = steps ? scorers : scorers.filter(({ needsRun }) => !needsRun);
  if (usable.length === 0) return undefined;
  const head = { id: "sample", mode: "evaluate", inputHash: "", latencyMs: 0 } as const;
  const trace: Trace = { ...head, output: toText(output), outcome, steps: [] };
  addReportedSteps(trace, steps ?? []);
  return scoreTrace({ ...trace, input: () => ({ fields, messages: [] }) }, usable);
}
