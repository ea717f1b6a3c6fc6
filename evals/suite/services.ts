import type { ServiceSpec } from "../../agent/tools/services.ts";
import { countBindings } from "../../registry/bundle-rules.ts";
import { captureCode } from "../../registry/code.ts";
import { filesNamedBy } from "../../registry/command-files.ts";
import { badInput, locate } from "../../registry/errors.ts";
import type { Workshop } from "../checks/check.ts";
import type { SuiteConfig } from "./config.ts";

/** A suite's test services with their code, which counts towards its digest and towards their trials' keys. */
export async function packServices(written: SuiteConfig["services"], workshop: Workshop): Promise<ServiceSpec[]> {
  const services: ServiceSpec[] = [];
  for (const [index, { files = [], ...service }] of written.entries()) {
    try {
      if (countBindings(service) !== 1) throw badInput("invalid_input", "it needs one of module, http and mcp.");
      const { module, mcp, start, tools } = service;
      const commands = [start, mcp?.command].filter((command) => command !== undefined);
      const patterns = [...files, ...(await filesNamedBy(commands, workshop))];
      const { code, objects, pathOf } = await captureCode(
        workshop.source,
        workshop.folder,
        module ? [module] : [],
        patterns,
      );
      for (const object of objects) workshop.keep(object);
      workshop.mention("tool", tools);
      services.push({ ...service, module: module && pathOf(module), code, folder: pathOf(".") || undefined });
    } catch (error) {
      throw locate(error, `suite.services[${index}]`);
    }
  }
  return services;
}
