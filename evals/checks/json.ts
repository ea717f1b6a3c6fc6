import type * as z from "zod";
import { inlineSchema, SchemaOrFile } from "../../registry/files/named.ts";
import { jsonIn } from "../../registry/json.ts";
import { compileSchema, JsonSchema } from "../../registry/json-schema.ts";
import { type CheckType, CommonKeys, type Test } from "./check.ts";

const JsonKeys = CommonKeys.extend({ schema: SchemaOrFile.optional() });

export const jsonCheck: CheckType<z.infer<typeof JsonKeys>> = {
  schema: JsonKeys,
  async prepare(spec, workshop, pinned) {
    const schema = spec.schema && (pinned ? JsonSchema.parse(pinned) : await inlineSchema(workshop, spec.schema));
    const validate = schema && (await compileSchema(schema));
    const test: Test = {
      expectation: () => (schema ? "be JSON that fits the schema" : "be JSON"),
      observe(subject) {
        // What a path picked has been parsed already, even if it is a string. To a schema, a long number is a number.
        const value = spec.pick?.path === undefined ? jsonIn(String(subject), JSON.parse) : subject;
        if (value === undefined) return false;
        const detail = validate?.(value);
        return { holds: detail === undefined, detail };
      },
    };
    return { content: schema, testFor: () => test };
  },
};
