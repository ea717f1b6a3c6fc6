import * as z from "zod";
import { CHECK_TYPES } from "../evals/checks/compile.ts";
import { BundleFile } from "../registry/bundle-format.ts";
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
    ["schemas/bundle.schema.json", toJson(BundleFile, "A gate bundle")],
  ]);
}

function toJson(schema: z.ZodType, title: string): string {
  const document = z.toJSONSchema(schema, {
    target: "draft-7",
    io: "input",
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      // A key that takes one value or several is read as a list, and the list is all that its definition shows.
      if (!(zodSchema instanceof z.ZodPipe) || jsonSchema.type !== "array") return;
      const list = { ...jsonSchema };
      for (const key of Object.keys(list)) delete jsonSchema[key];
      Object.assign(jsonSchema, { anyOf: [list, list.items] });
    },
  });
  return `${JSON.stringify({ title, ...document }, null, 2)}\n`;
}
