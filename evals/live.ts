import type { Site } from "../agent/runtime.ts";
import { GateError } from "../registry/errors.ts";
import type { Fields } from "../registry/fields.ts";
import { fieldOf, isBlank } from "../registry/fields.ts";
import { workingTree } from "../registry/files/source.ts";
import { readJsonObject, readObject } from "../registry/store/objects.ts";
import { compileDeep } from "../registry/template.ts";
import type { Workshop } from "./checks/check.ts";
import { compileCheck, type Scorer } from "./checks/compile.ts";
import type { StoredCheck } from "./suite/manifest.ts";
import { Manifest } from "./suite/manifest.ts";

/** The checks that apply to a live request. */
export type LiveChecks = (fields: Fields) => Scorer[];

/** A module may read an expected answer without saying so, and a judge costs a call. Neither is live unless asked. */
export async function liveDefinitions(site: Pick<Site, "store">, suite: string): Promise<StoredCheck[]> {
  const { checks } = await readJsonObject(site.store, suite, Manifest.pick({ checks: true }));
  return checks.filter(({ type, live }) => !type.endsWith("judge") && (live ?? !type.endsWith("module")));
}

/** A stored suite's common checks. One applies to a request that has the fields which it reads. */
export async function loadLiveChecks(site: Pick<Site, "store" | "stateFolder">, suite: string): Promise<LiveChecks> {
  const workshop: Workshop = {
    source: workingTree(site.stateFolder),
    folder: site.stateFolder,
    codeCache: { stateFolder: site.stateFolder, read: (digest) => readObject(site.store, digest) },
    keep: () => {},
    mention: () => {},
  };
  const checks = await Promise.all(
    (await liveDefinitions(site, suite)).map(async ({ content, ...spec }) => ({
      needs: compileDeep([spec.value, spec.args, spec.tool]).fields,
      check: await compileCheck(spec, "a stored check", workshop, content),
    })),
  );
  return (fields) =>
    checks.flatMap(({ needs, check }) => {
      try {
        return (
          (needs.every((name) => !isBlank(fieldOf(fields, name))) && check.scorerFor({ fields, at: "the request" })) ||
          []
        );
      } catch (error) {
        // A request is no case, and nobody validated it: a field that the check cannot use is as good as none.
        if (error instanceof GateError) return [];
        throw error;
      }
    });
}
