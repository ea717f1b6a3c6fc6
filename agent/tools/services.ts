import type { Environment } from "../../models/secrets.ts";
import type { ServiceKeys, ToolSpec } from "../../registry/agent-parts.ts";
import type { Code } from "../../registry/code.ts";
import { badInput } from "../../registry/errors.ts";
import { VARIABLE } from "../../registry/secrets.ts";
import { Outfit, type Surroundings } from "../outfit.ts";
import { type Caller, callerFor } from "./callers.ts";

/** A service as it is stored. */
export interface ServiceSpec extends ServiceKeys {
  code: Code;
  folder?: string | undefined;
}

export interface Service {
  tools: readonly string[];
  callerFor(tool: ToolSpec): Promise<Caller>;
}

/** A service starts when a bundle that has one of its tools is opened. */
export function openService(spec: ServiceSpec, surroundings: Surroundings): Service {
  const { tools, module, start, secrets = [] } = spec;
  const exports = module ? tools.map((tool) => ({ module, export: spec.export ?? tool, orDefault: !spec.export })) : [];
  const kit = { ...spec, secrets: { evaluate: secrets }, exports };
  const open = async (): Promise<Outfit> => {
    const outfit = new Outfit(kit, "evaluate", surroundings);
    if (!start) return outfit;
    const env = { ...surroundings.env, SERVICE_URL: await outfit.serve(start) };
    return new Outfit(kit, "evaluate", { ...surroundings, env });
  };
  let opening: Promise<Outfit> | undefined;
  return {
    tools,
    async callerFor(tool) {
      const [live, test] = [tool.http?.url, spec.http?.url].map(
        (url) => url && resolved(url, tool.name, surroundings.env),
      );
      if (tool.effect === "write" && live && live === test) {
        throw badInput(
          "live_write",
          "its test service has the live tool's own address, and a write must never reach that.",
        );
      }
      opening ??= open();
      const call = callerFor(tool, spec, await opening);
      if (!call) throw new Error("a service has no binding");
      return call;
    },
  };
}

function resolved(url: string, tool: string, env: Environment): string {
  const address = url
    .replace(VARIABLE, (written, name: string) => env[name]?.trim() || written)
    .replaceAll("{tool}", tool);
  return URL.canParse(address)
    ? new URL(address).href.replace("//localhost", "//127.0.0.1").replace(/\/$/, "")
    : address;
}
