import type { ToolOffer } from "../../models/model.ts";
import type { ToolSpec } from "../../registry/agent-parts.ts";
import type { Bundle } from "../../registry/bundle.ts";
import { locate } from "../../registry/errors.ts";
import { type Fields, isFields, toText } from "../../registry/fields.ts";
import { jsonIn } from "../../registry/json.ts";
import { compileSchema, JsonSchema, type Validator } from "../../registry/json-schema.ts";
import { compileDeep } from "../../registry/template.ts";
import type { Guard } from "../guards.ts";
import type { Outfit } from "../outfit.ts";
import { type Caller, callerFor } from "./callers.ts";
import type { Service } from "./services.ts";

export interface Tool extends ToolSpec {
  validate: Validator;
  /** The arguments that the request decides. */
  bound(fields: Fields): Fields;
  /** Where a call goes in this mode. Undefined when it goes nowhere. */
  route: { via: "live" | "service"; call: Caller } | undefined;
}

export interface Read {
  name: string;
  tool: Tool;
  args(fields: Fields): Fields;
}

/** A bundle's closed set of tools. */
export interface Toolbox {
  tools: ReadonlyMap<string, Tool>;
  offers: readonly ToolOffer[];
  reads: readonly Read[];
  guards: readonly Guard[];
  repeats: number | undefined;
}

export async function openToolbox(
  bundle: Bundle,
  outfit: Outfit,
  services: readonly Service[],
  guards: readonly Guard[],
): Promise<Toolbox> {
  const tools = new Map<string, Tool>();
  const offers: ToolOffer[] = [];
  const schemas = new Map<string, Fields>();
  for (const spec of bundle.tools ?? []) {
    const { name, description, parameters, bind = {} } = spec;
    try {
      const schema = closed(JsonSchema.parse(JSON.parse(parameters ?? '{"type": "object"}')), Object.keys(bind));
      const route = await routeOf(spec, outfit, services);
      schemas.set(name, schema);
      const fits = await compileSchema(schema);
      const validate: Validator = (args) =>
        holdsRoundedId(args) ? "a number above 2^53 loses digits, and must be text" : fits(args);
      tools.set(name, { ...spec, validate, bound: fromRequest(bind, schema), route });
      // A tool that is there only to feed the context needs no description, and the model is not offered it.
      const isForContext = !description && bundle.context?.some(({ tool }) => tool === name);
      if (!isForContext) offers.push({ name, description, parameters: without(schema, Object.keys(bind)) });
    } catch (error) {
      throw locate(error, `the tool ${name}`);
    }
  }
  const reads = (bundle.context ?? []).flatMap(({ tool: toolName, name = toolName, args = {} }): Read[] => {
    const tool = tools.get(toolName);
    return tool ? [{ name, tool, args: fromRequest(args, schemas.get(toolName) ?? {}) }] : [];
  });
  return { tools, offers, reads, guards, repeats: bundle.limits.repeats };
}

/** This is the only place that hands out a tool's live caller, and it does so for a write only in live mode. */
async function routeOf(spec: ToolSpec, outfit: Outfit, services: readonly Service[]): Promise<Tool["route"]> {
  const service = services.find(({ tools }) => tools.includes(spec.name));
  if (service && !spec.client) return { via: "service", call: await service.callerFor(spec) };
  const call = spec.effect === "read" || outfit.mode === "live" ? callerFor(spec, spec, outfit) : undefined;
  return call && { via: "live", call };
}

function propertiesOf(schema: Fields): Fields {
  return isFields(schema.properties) ? schema.properties : {};
}

/** Unless the schema says otherwise, an argument that it does not name is refused. */
function closed(schema: Fields, bound: readonly string[]): Fields {
  const isComposed = ["allOf", "anyOf", "oneOf", "$ref", "unevaluatedProperties"].some((keyword) => keyword in schema);
  const unnamed = bound.filter((name) => !(name in propertiesOf(schema))).map((name) => [name, {}]);
  const properties = { ...propertiesOf(schema), ...Object.fromEntries(unnamed) };
  return { ...schema, properties, ...(!isComposed && { additionalProperties: schema.additionalProperties ?? false }) };
}

function without(schema: Fields, bound: readonly string[]): Fields {
  const properties = Object.fromEntries(Object.entries(propertiesOf(schema)).filter(([name]) => !bound.includes(name)));
  const { required } = schema;
  return {
    ...schema,
    properties,
    ...(Array.isArray(required) && { required: required.filter((name) => !bound.includes(name)) }),
  };
}

/** A tool must not act on the order or account next to the one meant. A quantity such as 6.022e23 loses nothing. */
function holdsRoundedId(value: unknown): boolean {
  if (typeof value === "number")
    return Math.abs(value) > Number.MAX_SAFE_INTEGER && Number(value.toPrecision(12)) !== value;
  return value instanceof Object && Object.values(value).some(holdsRoundedId);
}

/** Values take the type that the schema gives them, since a table cannot tell 7 from "7". */
function fromRequest(templates: Fields, schema: Fields): (fields: Fields) => Fields {
  const readers = Object.entries(templates).map(([name, template]) => {
    const { evaluate } = compileDeep(template);
    const property = propertiesOf(schema)[name];
    const type = isFields(property) ? property.type : undefined;
    const typed = (value: unknown): unknown =>
      type === "string"
        ? toText(value)
        : typeof type === "string" && typeof value === "string"
          ? (jsonIn(value) ?? value)
          : value;
    return [name, (fields: Fields) => typed(evaluate(fields))] as const;
  });
  return (fields) => Object.fromEntries(readers.map(([name, read]) => [name, read(fields)]));
}
