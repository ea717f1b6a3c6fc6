import type { GbnfJsonObjectSchema } from "node-llama-cpp";
import { badInput } from "../../registry/errors.ts";
import { type Fields, isFields } from "../../registry/fields.ts";

const INEXPRESSIBLE = ["allOf", "not", "if", "patternProperties", "dependentSchemas"];
const ANY_SCALAR = { type: ["string", "number", "boolean", "null"] };

/**
 * A JSON Schema as node-llama-cpp's grammar reads it. The grammar writes every property and knows no patterns or
 * numeric bounds, so replies are validated against the real schema afterwards.
 */
export function grammarSchema(schema: Fields): GbnfJsonObjectSchema {
  return translate(schema) as GbnfJsonObjectSchema;
}

function translate(schema: unknown): Fields {
  if (!isFields(schema)) return ANY_SCALAR;
  const { anyOf, oneOf = anyOf, properties, items, prefixItems, additionalProperties, definitions, ...rest } = schema;
  const { $defs = definitions, $ref, type } = rest;
  const keyword =
    INEXPRESSIBLE.find((name) => name in schema) ?? (oneOf && properties ? "anyOf beside properties" : "");
  if (keyword)
    throw badInput("invalid_schema", `a llama model's grammar cannot express ${keyword}. Simplify the schema.`);

  const shared = isFields($defs) ? { $defs: translateEach($defs) } : {};
  if (typeof $ref === "string") {
    const name = /^#\/(?:\$defs|definitions)\/([^/]+)$/.exec($ref)?.[1];
    if (!name) throw badInput("invalid_schema", `a llama model's grammar can refer only to $defs, not to ${$ref}.`);
    return { ...shared, $ref: `#/$defs/${name}` };
  }
  if (Array.isArray(oneOf)) return { ...shared, oneOf: oneOf.map(translate) };
  if ("const" in schema || "enum" in schema) return rest;
  if (Array.isArray(type)) return { ...shared, oneOf: type.map((one) => translate({ ...schema, type: one })) };
  if (type === "object" || (!type && properties)) {
    const extra = isFields(additionalProperties) ? translate(additionalProperties) : additionalProperties !== false;
    const fields = isFields(properties) ? { properties: translateEach(properties) } : { additionalProperties: extra };
    return { ...rest, ...shared, type: "object", ...fields };
  }
  if (type === "array" || (!type && items)) {
    const tuple = Array.isArray(prefixItems) && { prefixItems: prefixItems.map(translate) };
    return { ...rest, ...shared, type: "array", ...tuple, ...(isFields(items) && { items: translate(items) }) };
  }
  const { format, ...scalar } = rest;
  // The grammar writes an empty string for a format that it does not know.
  return !type ? ANY_SCALAR : ["date", "time", "date-time"].includes(String(format)) ? rest : scalar;
}

function translateEach(schemas: Fields): Fields {
  return Object.fromEntries(Object.entries(schemas).map(([name, schema]) => [name, translate(schema)]));
}
