import * as z from "zod";
import { loadFunction } from "../../agent/code/in-process.ts";
import { stepsOf } from "../../agent/trace.ts";
import { Code, captureCode } from "../../registry/code.ts";
import { badInput, messageOf } from "../../registry/errors.ts";
import { type Fields, fieldOf, toText } from "../../registry/fields.ts";
import { clip, quote } from "../../registry/wording.ts";
import { Share } from "../policy.ts";
import { type CheckType, CommonKeys, type Observation, type Workshop } from "./check.ts";
import { Pick } from "./pick.ts";
import { compileValue } from "./value.ts";

export const Threshold = z.number().gt(0, "must be above 0, or the check could never fail").max(1);

const ModuleKeys = CommonKeys.extend({
  module: z.string().min(1),
  export: z.string().optional(),
  /** Files that it reads, beyond those that it imports. */
  files: z.array(z.string()).optional(),
  threshold: Threshold.optional(),
  value: z.unknown().optional(),
  pickValue: Pick.optional(),
});
type ModuleKeys = z.infer<typeof ModuleKeys>;

const Captured = z.object({ code: Code, module: z.string() });
const Returned = z.object({ pass: z.boolean().optional(), score: Share.optional(), reason: z.string().optional() });

export const moduleCheck: CheckType<ModuleKeys> = {
  schema: ModuleKeys,
  async prepare(spec, workshop, pinned) {
    const { code, module } = pinned ? Captured.parse(pinned) : await capture(spec, workshop);
    const check = await loadFunction(workshop.codeCache, code, { module, export: spec.export });
    const read = spec.value === undefined ? undefined : compileValue({ ...spec, value: spec.value });
    return {
      content: { code, module },
      testFor({ fields }) {
        const value = read?.(fields);
        return {
          // It is not called without an output, and its label may be about the steps.
          mayHaveDoneWrong: (trace) => spec.label !== undefined && (trace.opaque || stepsOf(trace, "tool").length > 0),
          expectation: () => `pass ${spec.module}`,
          observe: (subject, { input: _input, ...trace }) =>
            check(subject, { case: looselyNamed(fields), value, trace: structuredClone(trace) }).then(
              (returned) => interpret(returned, spec),
              (error: unknown) => ({ unscored: `${spec.module} failed: ${clip(messageOf(error), 200)}` }),
            ),
        };
      },
    };
  },
};

async function capture(spec: ModuleKeys, { source, folder, keep }: Workshop): Promise<z.infer<typeof Captured>> {
  const { code, objects, pathOf } = await captureCode(source, folder, [spec.module], spec.files);
  for (const object of objects) keep(object);
  return { code, module: pathOf(spec.module) };
}

/** A copy in which `expected` also finds a column headed "Expected", as it does in a template. */
function looselyNamed(fields: Fields): Fields {
  return new Proxy(structuredClone(fields), {
    get: (target, name) => Reflect.get(target, name) ?? fieldOf(target, String(name)),
  });
}

function interpret(returned: unknown, { module, threshold }: ModuleKeys): Observation {
  const spelt =
    typeof returned === "boolean" ? { pass: returned } : typeof returned === "number" ? { score: returned } : returned;
  const { pass, score, reason } = Returned.safeParse(spelt).data ?? {};
  if (pass === undefined && score === undefined) {
    const shown = returned instanceof Object ? toText(returned) : String(returned);
    return { unscored: `${module} returned ${quote(shown)}, which is neither a pass nor a score from 0 to 1` };
  }
  if (pass === undefined && threshold === undefined) {
    throw badInput("missing_threshold", `${module} gives a score, so its check needs a threshold.`);
  }
  const isLow = score !== undefined && threshold !== undefined && score < threshold;
  const detail = reason ? clip(reason, 200) : isLow ? `it scored ${score}, under ${threshold}` : undefined;
  return { holds: pass !== false && !isLow, score, detail };
}
