import * as z from "zod";
import { badInput, messageOf } from "./errors.ts";
import type { Fields } from "./fields.ts";
import { timedTest } from "./regex-time.ts";

export const JsonSchema = z.record(z.string(), z.unknown());

/** Says what is wrong with a value, or nothing when it fits. */
export type Validator = (value: unknown) => string | undefined;

const timedRegex = Object.assign(
  (source: string, flags: string) => {
    const regex = new RegExp(source, flags);
    return { test: timedTest(regex), toString: () => String(regex) };
  },
  { code: "timedRegex" },
);

/** An unknown keyword is refused: a misspelt `required` would accept anything. */
export async function compileSchema(schema: Fields): Promise<Validator> {
  const isDraft7 = /draft-0[467]/.test(String(schema.$schema));
  const Ajv = isDraft7 ? (await import("ajv")).default.Ajv : (await import("ajv/dist/2020.js")).default.Ajv2020;
  const ajv = new Ajv({
    strict: false,
    strictSchema: true,
    meta: false,
    validateSchema: false,
    logger: false,
    code: { regExp: timedRegex },
  });
  (await import("ajv-formats")).default.default(ajv);
  try {
    const validate = ajv.compile(schema);
    return (value) => {
      if (validate(value)) return undefined;
      const extra: unknown = validate.errors?.[0]?.params.additionalProperty;
      return ajv.errorsText(validate.errors, { dataVar: "$" }) + (extra === undefined ? "" : ` (${extra})`);
    };
  } catch (error) {
    throw badInput("invalid_schema", `the JSON Schema is not valid: ${messageOf(error)}`, error);
  }
}
