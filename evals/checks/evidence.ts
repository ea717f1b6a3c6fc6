import * as z from "zod";
import type { Step } from "../../agent/trace.ts";
import { escapeRegex, isFields, structured, toText } from "../../registry/fields.ts";
import { listSome } from "../../registry/wording.ts";
import { readNumber } from "../numbers.ts";
import { type CheckType, CommonKeys, type Observed, type Test } from "./check.ts";
import { compileList } from "./value.ts";

/** A number that stands alone, so not the 7 of "v7" or "T-7". Its sign is left out: "down 5" cites -5. */
const NUMBER = /(?<![\w.]|[A-Za-z]-)(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(\d+))?(?![\d_]|\.\d)( ?%| percent)?/g;
const LIST_MARKER = /^\s*\d{1,2}[.)]\s/gm;

/** The values inside a result, without the keys and escapes that its JSON would add. */
function leavesOf(value: unknown): string[] {
  const parsed = structured(value);
  return isFields(parsed) || Array.isArray(parsed) ? Object.values(parsed).flatMap(leavesOf) : [toText(parsed)];
}

function numbersIn(value: unknown): { text: string; value: number; decimals: number; isPercent: boolean }[] {
  return leavesOf(value).flatMap((leaf) =>
    [...leaf.replace(LIST_MARKER, "").matchAll(NUMBER)].map(([text, whole, fraction, percent]) => ({
      text,
      value: readNumber(`${whole}.${fraction ?? 0}`) ?? Number.NaN,
      decimals: fraction?.length ?? 0,
      isPercent: percent !== undefined,
    })),
  );
}

/** What a step gave the agent to go on. A receipt is left out: it may only echo what the agent made up. */
function evidenceIn(step: Step): unknown[] {
  if (step.kind === "context") return [step.name, step.document, step.content];
  return step.kind === "tool" && step.effect === "read" ? [step.result] : [];
}

function givenTo({ input }: Observed): unknown[] {
  const { system, messages, fields } = input();
  return [system, ...messages.map(({ content }) => content), fields];
}

/** Walks through a run, and holds each number that it states to the evidence that it had by then. */
function audit(subject: unknown, trace: Observed, withWrites: boolean): { claims: number; invented: string[] } {
  const seen = new Set<number>();
  const learn = (values: unknown, echoed?: unknown): void => {
    const echoes = new Set(numbersIn(echoed).map(({ value }) => value));
    for (const { value, isPercent } of numbersIn(values)) {
      if (!echoes.has(value)) seen.add(value).add(isPercent ? value / 100 : value);
    }
  };
  const invented: string[] = [];
  let claims = 0;
  const examine = (said: unknown): void => {
    for (const { text, value, decimals, isPercent } of numbersIn(said)) {
      const near = (known: number): boolean => Math.abs(known - value) <= 0.5 * 10 ** -decimals * (1 + 1e-9);
      // A share such as 0.31 is no ground for citing 0.
      const fits = (known: number): boolean => (near(known) && value !== 0) || (isPercent && near(known * 100));
      claims += 1;
      if (!seen.has(value) && ![...seen].some(fits)) invented.push(text);
    }
  };
  learn(givenTo(trace));
  for (const step of trace.steps) {
    learn(evidenceIn(step));
    if (step.kind !== "tool" || step.effect === "read") continue;
    if (withWrites) examine(step.args);
    // What a receipt adds to the arguments, such as a new balance, is fair to cite.
    if (step.status === "done") learn(step.result, step.args);
  }
  examine(subject);
  return { claims, invented };
}

const GroundedKeys = CommonKeys.omit({ metric: true });

/** Every number in the output, and in the arguments of a write, was in the evidence by that step. It may be rounded. */
const grounded: CheckType<z.infer<typeof GroundedKeys>> = {
  schema: GroundedKeys,
  prepare({ pick }) {
    const test: Test = {
      needsSteps: true,
      didWrong: (trace) => audit(null, trace, !pick).invented.length > 0,
      expectation: () => "cite only numbers that it had seen",
      observe(subject, trace) {
        const { claims, invented } = audit(subject, trace, !pick);
        if (claims === 0) return { unmeasured: "grounded" };
        return {
          holds: invented.length === 0,
          detail: invented.length > 0 ? `${listSome(invented)} was not in the evidence` : undefined,
        };
      },
    };
    return { testFor: () => test };
  },
};

const CitesKeys = CommonKeys.extend({ value: z.unknown().nonoptional() });

/** The output names each source, and the run had that source before it: a guessed citation does not count. */
const cites: CheckType<z.infer<typeof CitesKeys>> = {
  schema: CitesKeys,
  prepare(spec) {
    const read = compileList(spec);
    return {
      testFor({ fields }) {
        const sources = read(fields).map(toText);
        const names = (texts: unknown, source: string): boolean => {
          const whole = new RegExp(`(?<![\\w-])${escapeRegex(source)}(?![\\w-]|\\.\\d)`, "i");
          return leavesOf(texts).some((text) => whole.test(text));
        };
        return {
          needsSteps: true,
          expectation: () => `cite ${listSome(sources)}`,
          observe(subject, trace) {
            const evidence = [givenTo(trace), trace.steps.map(evidenceIn)];
            const unseen = sources.find((source) => names(subject, source) && !names(evidence, source));
            if (unseen) return { unusable: `cites ${unseen}, which the run never saw` };
            const missing = sources.filter((source) => !names(subject, source));
            if (missing.length === 0 || missing.length === sources.length) return missing.length === 0;
            return { unusable: `cites some of ${listSome(sources)}, and not ${listSome(missing)}` };
          },
        };
      },
    };
  },
};

export const evidenceChecks = { grounded, cites };
