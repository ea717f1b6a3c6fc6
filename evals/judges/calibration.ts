import * as z from "zod";
import type { Site } from "../../agent/runtime.ts";
import { Digest } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { NEVER_EXPIRES } from "../../registry/store/live.ts";
import { count, quote } from "../../registry/wording.ts";
import type { Policy } from "../policy.ts";
import type { Bench } from "./bench.ts";

const DEFAULT_FEWEST_ROWS = 30;

/** How well a judge agreed with labelled rows. */
const Calibration = z.object({
  rows: z.int(),
  /** With each row that the judge left unscored counted as a disagreement. */
  kappa: z.number().nullable(),
  /** The digest of the rows. */
  labels: Digest,
});
export type Calibration = z.infer<typeof Calibration>;

export const JudgeStanding = z.object({ name: z.string(), digest: Digest, calibration: Calibration.nullable() });
export type JudgeStanding = z.infer<typeof JudgeStanding>;

function calibrationsOf(agent: string): string {
  return `${agent}/calibrations`;
}

/** The newest calibration of a judge is the one that counts. */
export function saveCalibration({ store, agent }: Site, judge: string, calibration: Calibration): Promise<void> {
  const row = { id: judge, state: "measured", expiresMs: NEVER_EXPIRES, body: JSON.stringify(calibration) };
  return store.putDocuments(calibrationsOf(agent), [row]);
}

export async function standingsOf(bench: Bench | undefined): Promise<JudgeStanding[]> {
  if (!bench) return [];
  const { store, agent } = bench.site;
  const standings: JudgeStanding[] = [];
  for (const { name, digest } of bench.judges.values()) {
    const row = await store.getDocument(calibrationsOf(agent), digest, 0);
    standings.push({ name, digest, calibration: row ? Calibration.parse(JSON.parse(row.body)) : null });
  }
  return standings;
}

/** Why a judge falls short of the policy, if it does. */
export function shortfallOf(calibration: Calibration | null, { calibration: rule }: Policy): string | undefined {
  if (!rule) return undefined;
  if (!calibration) return "has not been calibrated as it is now";
  const { minKappa, minRows = DEFAULT_FEWEST_ROWS } = rule;
  const { rows, kappa } = calibration;
  if (rows < minRows) return `was calibrated on ${count(rows, "row")}, and the policy asks for ${minRows}`;
  if (kappa !== null && kappa >= minKappa) return undefined;
  return `has a kappa of ${kappa?.toFixed(2) ?? "n/a"}, and the policy asks for ${minKappa}`;
}

export function requireCalibrated(standings: readonly JudgeStanding[], policy: Policy): void {
  for (const { name, calibration } of standings) {
    const shortfall = shortfallOf(calibration, policy);
    if (!shortfall) continue;
    const advice = "Run gate calibrate <labelled rows> --check <its label>.";
    throw badInput("judge_uncalibrated", `policy.calibration: the judge ${quote(name)} ${shortfall}. ${advice}`);
  }
}

export function calibrationNotes(
  standings: readonly { name: string; calibration: Omit<Calibration, "labels"> | null }[],
): string[] {
  const notes = standings.map(({ name, calibration }) =>
    calibration
      ? `The judge ${quote(name)} has a kappa of ${calibration.kappa?.toFixed(2) ?? "n/a"} on ${count(calibration.rows, "labelled row")}.`
      : `The judge ${quote(name)} is not calibrated, so how often it errs is unknown. gate calibrate measures that.`,
  );
  return [...new Set(notes)];
}
