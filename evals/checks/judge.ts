import { resolve } from "node:path";
import * as z from "zod";
import { jsonObject } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { toText } from "../../registry/fields.ts";
import { inlineText, TextOrFile } from "../../registry/files/named.ts";
import { groupBy } from "../../registry/groups.ts";
import { compileTemplate, requireField } from "../../registry/template.ts";
import { quote } from "../../registry/wording.ts";
import type { Judge } from "../judges/bench.ts";
import { PROTOCOL_VERSION } from "../judges/decision.ts";
import { type Adjudication, readAdjudications } from "../judges/files.ts";
import { JsonLinesName } from "../row-file.ts";
import { packSideModel, SideModelKeys } from "../side-model.ts";
import { type CheckType, CommonKeys, type Observation } from "./check.ts";

const JudgeKeys = CommonKeys.extend({
  live: z.literal(false, "a judge does not score live requests").optional(),
  ...SideModelKeys.shape,
  rubric: TextOrFile,
  /** The fields of the case that the judge is shown. */
  context: z.array(z.string().min(1)).optional(),
  /** With `optional`, a quotation that is not in the text is dropped, and the verdict stands. */
  quotes: z.enum(["checked", "optional"]).optional(),
  decisions: JsonLinesName.optional(),
  adjudications: z.string().min(1).optional(),
});

export const judgeCheck: CheckType<z.infer<typeof JudgeKeys>> = {
  schema: JudgeKeys,
  async prepare(spec, workshop) {
    const { source, folder, bench } = workshop;
    if (!bench) throw badInput("invalid_check", "a judge runs only in an evaluation or a calibration.");
    const { type, pick, context = [], quotes = "checked" } = spec;
    const rubric = await inlineText(workshop, spec.rubric);
    const template = compileTemplate(rubric);
    const model = await packSideModel(spec, ["text", "context"], workshop, bench.site.env);
    const identity = jsonObject({ ...model.identity, type, pick, rubric, context, quotes, protocol: PROTOCOL_VERSION });
    for (const object of [...model.objects, identity]) workshop.keep(object);
    const rulings = spec.adjudications ? await readAdjudications(source, resolve(folder, spec.adjudications)) : [];
    const byOutput = groupBy(rulings, ({ output }) => [output]);
    const judge: Judge = {
      name: spec.label ?? spec.metric ?? "judge",
      digest: identity.digest,
      model,
      needsTrueQuote: quotes === "checked",
      file: spec.decisions ? { source, path: resolve(folder, spec.decisions) } : undefined,
    };
    await bench.seat(judge);
    for (const ruling of rulings) if (ruling.case) bench.caseIds.named.add(ruling.case);
    return {
      content: { judge: judge.digest, adjudications: rulings },
      testFor({ fields }) {
        if (rulings.length > 0 && fields.id) bench.caseIds.judged.add(toText(fields.id));
        const shown = Object.fromEntries(context.map((name) => [name, requireField(fields, name)]));
        const matter = { rubric: template.render(fields), context: shown };
        if (!matter.rubric.trim()) throw badInput("empty_value", "its rubric comes out empty.");
        return {
          expectation: () => "meet the rubric",
          async observe(subject, { output }): Promise<Observation> {
            const text = toText(subject);
            const ruling = bench.heedsAdjudications && rulingOn(byOutput, [text, output], toText(fields.id));
            if (ruling) return { holds: ruling.verdict === "pass", detail: `${ruling.by} ruled: ${ruling.reason}` };
            const decision = await bench.decide(judge, { ...matter, text });
            if (typeof decision === "string") return { unscored: `the judge gave no decision: ${decision}` };
            const { verdict, reason, evidence } = decision;
            return { holds: verdict === "pass", detail: `${reason}${evidence && ` (${quote(evidence, 200)})`}`.trim() };
          },
        };
      },
    };
  },
};

/** A ruling for this case goes before one for any case. */
function rulingOn(
  byOutput: Map<string, Adjudication[]>,
  texts: (string | null)[],
  id: string,
): Adjudication | undefined {
  const onText = texts.flatMap((text) => (text !== null && byOutput.get(text.normalize())) || []);
  return onText.find((ruling) => ruling.case === id) ?? onText.find((ruling) => ruling.case === undefined);
}
