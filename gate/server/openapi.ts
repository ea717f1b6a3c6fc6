import * as z from "zod";
import { VERSION } from "../../registry/package-root.ts";
import type { Endpoint } from "./endpoint.ts";
import { Failure } from "./replies.ts";

function json(schema: z.ZodType): object {
  return { "application/json": { schema: z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }) } };
}

function responsesOf({ path, reply = z.looseObject({}), statuses, streams }: Endpoint): object {
  const content =
    path === "/metrics" ? { "text/plain": {} } : { ...json(reply), ...(streams && { "text/event-stream": {} }) };
  const answers = Object.entries({ 200: "Done", ...statuses }).map(([status, description]) => [
    status,
    { description, content },
  ]);
  const failure = path.startsWith("/ofrep/") ? z.object({ errorCode: z.string(), errorDetails: z.string() }) : Failure;
  return { ...Object.fromEntries(answers), default: { description: "An error", content: json(failure) } };
}

export function openApiDocument(endpoints: readonly Endpoint[]): object {
  const paths: Record<string, object> = {};
  for (const endpoint of endpoints) {
    const { method, path, summary, role, body, query = [] } = endpoint;
    const parameter = (place: string) => (name: string) => ({
      name,
      in: place,
      required: place === "path",
      schema: { type: "string" },
    });
    const operation = {
      summary,
      description: `Needs the role ${role}.`,
      parameters: [...(path.match(/(?<=:)\w+/g) ?? []).map(parameter("path")), ...query.map(parameter("query"))],
      requestBody: body && { required: true, content: json(body) },
      responses: responsesOf(endpoint),
    };
    const templated = path.replace(/:(\w+)/g, "{$1}");
    paths[templated] = { ...paths[templated], [method]: operation };
  }
  return {
    openapi: "3.1.0",
    info: { title: "gate", version: VERSION },
    components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
    security: [{ token: [] }],
    paths,
  };
}
