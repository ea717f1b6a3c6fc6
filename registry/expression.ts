import { badInput, messageOf } from "./errors.ts";
import type { Fields } from "./fields.ts";
import { withinRegexTime } from "./regex-time.ts";

/** Throws when it reads a field that is not there, or compares unlike things: it never guesses false. */
export type Condition = (scope: Fields) => boolean;

/** What a guard's condition can read. */
export const CALL_SCOPE = ["tool", "args", "input", "results", "calls"];
export const OUTPUT_SCOPE = ["text", "output", "input", "results", "calls"];

/** To CEL every JSON number is a double, and by itself it would refuse `args.amount * 2`. */
const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
};

/** A condition in CEL, the Common Expression Language. It runs no code, and always ends. */
export async function compileExpression(source: string, variables: readonly string[]): Promise<Condition> {
  const { Environment } = await import("@marcbachmann/cel-js");
  const environment = new Environment({ homogeneousAggregateLiterals: false });
  for (const name of variables) environment.registerVariable(name, "dyn");
  for (const [sign, apply] of Object.entries(ARITHMETIC)) {
    for (const operands of [`double ${sign} int`, `int ${sign} double`])
      environment.registerOperator(`${operands}: double`, (a: unknown, b: unknown) => apply(Number(a), Number(b)));
  }
  const firstLine = (error: unknown): string => messageOf(error).split("\n")[0] ?? "";
  const { valid, error, type } = environment.check(source);
  if (!valid || (type !== "bool" && type !== "dyn")) {
    const problem = valid ? "it is not true or false" : firstLine(error);
    throw badInput(
      "invalid_expression",
      `the condition is not valid: ${problem}. It can read ${variables.join(", ")}.`,
    );
  }
  const evaluate = environment.parse(source);
  return (scope) => {
    let result: unknown;
    try {
      result = source.includes("matches") ? withinRegexTime(source, () => evaluate(scope)) : evaluate(scope);
    } catch (failure) {
      throw new Error(firstLine(failure), { cause: failure });
    }
    if (typeof result !== "boolean") throw new Error("the condition is not true or false");
    return result;
  };
}
