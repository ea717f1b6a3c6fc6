import { toText } from "../../registry/fields.ts";
import type { Store } from "../../registry/store/store.ts";
import { clip } from "../../registry/wording.ts";
import type { BrokenCase } from "../broken.ts";
import { brokenCase, isNever, worstCases } from "../broken.ts";
import { writeDetails } from "../details.ts";
import type { Policy } from "../policy.ts";
import { type CaseDetail, trialDetail } from "../record.ts";
import type { Suite } from "../suite/suite.ts";
import type { CaseEvidence, Evidence } from "../verdict/evidence.ts";
import type { Arm, Want } from "./arm.ts";
import { readTrials } from "./collector.ts";

const SHOWN_CHARS = 500;

export interface Arms {
  candidate: Arm;
  baseline: Arm | undefined;
}

/** The worst cases, each with the input, a reply of the baseline that passed, and one of the candidate that did not. */
export async function describeBroken(
  evidence: Evidence,
  policy: Policy,
  arms: Arms,
  suite: Suite,
  store: Store,
): Promise<BrokenCase[]> {
  const described: BrokenCase[] = [];
  for (const found of worstCases(evidence, policy)) {
    const item = suite.cases.find(({ id }) => id === found.id);
    if (!item) continue;
    const outputOf = async (arm: Arm, repeat: number): Promise<string | null | undefined> => {
      const want: Want = { arm, item, series: "repeat", repeat: Math.max(0, repeat) };
      const standIn: Want = { ...want, standIn: true };
      const trials = await readTrials(store, arm.role === "baseline" ? [want, standIn] : [want]);
      const output = (trials.get(standIn) ?? trials.get(want))?.trace.output;
      return output && clip(output, SHOWN_CHARS);
    };
    const failed =
      found.candidate.find((trial) => isNever(trial, policy)) ?? found.candidate.find(({ score }) => score === 0);
    const passed = found.baseline.findIndex(({ score }) => score === 1);
    const { fields, messages } = arms.candidate.reader.read(suite.requestOf(item));
    const values = Object.values(fields);
    const input = fields.messages ? messages.at(-1)?.content : values.length === 1 ? values[0] : fields;

    const broken = { ...brokenCase(found), why: failed?.why, input: clip(toText(input), SHOWN_CHARS) };
    broken.candidate.output = await outputOf(arms.candidate, failed ? found.candidate.indexOf(failed) : 0);
    if (broken.baseline && arms.baseline) broken.baseline.output = await outputOf(arms.baseline, passed);
    described.push(broken);
  }
  return described;
}

export function describeCases(cases: readonly CaseEvidence[], { baseline, candidate }: Arms, suite: Suite): Buffer {
  const indexes = new Map(suite.cases.map(({ id, index }) => [id, index]));
  return writeDetails(cases, (item) => {
    const { id, tags, labels, metrics } = item;
    const detail = ({ keys, role }: Arm): CaseDetail["candidate"] => ({
      key: keys[indexes.get(id) ?? -1] ?? "",
      trials: item[role].map(trialDetail),
      secondLook: item.secondLook?.[role].map(trialDetail),
    });
    const arms = { baseline: baseline && detail(baseline), candidate: detail(candidate) };
    return { id, class: item.class, tags, labels, metrics, ...arms, earlier: item.earlier?.map(trialDetail) };
  });
}
