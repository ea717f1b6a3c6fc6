import * as z from "zod";
import { CHECK_TYPES } from "../evals/checks/compile.ts";
import { BundleLayer } from "../registry/bundle-format.ts";
import { Config } from "./project.ts";

export type SchemaName = "gate" | "bundle";

/** The first line of a YAML file, by which an editor finds its schema. `toRoot` leads to the project's folder. */
export function schemaComment(name: SchemaName, toRoot: string): string {
  return `# yaml-language-server: $schema=${toRoot || "./"}schemas/${name}.schema.json\n`;
}

/** JSON Schemas for gate.yaml and for bundles, made from the definitions that gate itself reads them with. */
export function schemaFiles(): Map<string, string> {
  const checks = [...CHECK_TYPES].flatMap(([name, { schema }]) =>
    schema instanceof z.ZodObject ? [schema.safeExtend({ type: z.enum([name, `not-${name}`]) })] : [],
  );
  const suite = Config.shape.suite.extend({ checks: z.array(z.union(checks)).optional() });
  return new Map([
    ["schemas/gate.schema.json", toJson(Config.extend({ suite }), "gate.yaml")],
    ["schemas/bundle.schema.json", toJson(BundleLayer, "A gate bundle")],
  ]);
}

function toJson(schema: z.ZodType, title: string): string {
  const document = z.toJSONSchema(schema, {
    target: "draft-7",
    io: "input",
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      // Only zod knows this format, and the pattern beside it says the same.
      if (jsonSchema.format === "starts_with") delete jsonSchema.format;
      // A stage with no settings may be written as its bare name, which is turned into an object before it is read.
      if (jsonSchema.properties?.shadow && jsonSchema.properties.canary)
        return widen(jsonSchema, { enum: ["shadow", "canary"] });
      // A key that takes one value or several is read as a list, and the list is all that its definition shows.
      if (zodSchema instanceof z.ZodPipe && jsonSchema.type === "array") widen(jsonSchema, jsonSchema.items);
    },
  });
  return `${JSON.stringify({ title, ...document }, null, 2)}\n`;
}

/** zod lets a schema be changed only in place. */
function widen(schema: Record<string, unknown>, alternative: unknown): void {
  const narrow = { ...schema };
  for (const key of Object.keys(narrow)) delete schema[key];
  schema.anyOf = [narrow, alternative];
}
