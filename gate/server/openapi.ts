import * as z from "zod";
import { VERSION } from "../../registry/package-root.ts";
import type { Endpoint } from "./endpoint.ts";

const json = (schema: object): object => ({ "application/json": { schema } });
const Failure = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

export function openApiDocument(endpoints: readonly Endpoint[]): object {
  const paths: Record<string, object> = {};
  for (const { method, path, summary, role, body, query = [] } of endpoints) {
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
      requestBody: body && {
        required: true,
        content: json(z.toJSONSchema(body, { io: "input", unrepresentable: "any" })),
      },
      responses: {
        200: { description: "Done", content: path === "/metrics" ? { "text/plain": {} } : json({ type: "object" }) },
        default: { description: "An error", content: json(z.toJSONSchema(Failure, { io: "input" })) },
      },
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
