import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import * as z from "zod";
import { Policy } from "../evals/policy.ts";
import { SuiteConfig } from "../evals/suite/config.ts";
import { badInput } from "../registry/errors.ts";
import { type Source, workingTree } from "../registry/files/source.ts";
import { readYaml } from "../registry/files/yaml.ts";
import { parse } from "../registry/parse.ts";
import { LiveSettings, Roles, Stages } from "../stages/config.ts";
import { EvidenceSettings } from "./evidence/config.ts";

export const Config = z.strictObject({
  agent: z.string().regex(/^[A-Za-z0-9][\w.-]{0,99}$/, "may have letters, digits, dots, hyphens and underscores"),
  suite: SuiteConfig,
  policy: Policy.nullish().transform((policy) => policy ?? {}),
  stages: Stages,
  live: LiveSettings,
  roles: Roles,
  evidence: EvidenceSettings,
});

export interface Project extends z.infer<typeof Config> {
  /** The path of gate.yaml. */
  path: string;
  folder: string;
}

/** The named file, or else the nearest gate.yaml in `cwd` or above. */
export function findConfig(cwd: string, named: string | undefined): string | undefined {
  if (named !== undefined) return resolve(cwd, named);
  const path = ["gate.yaml", "gate.yml"].map((name) => join(cwd, name)).find((candidate) => existsSync(candidate));
  return path ?? (dirname(cwd) === cwd ? undefined : findConfig(dirname(cwd), undefined));
}

export async function loadProject(cwd: string, named: string | undefined): Promise<Project> {
  const path = findConfig(cwd, named);
  if (!path)
    throw badInput("no_project", "There is no gate.yaml here or above. Run gate init, or name one with --config.");
  return readProject(workingTree(cwd), path);
}

export async function readProject(source: Source, path: string): Promise<Project> {
  const config = parse(Config, (await readYaml(source, path, "settings")).value ?? {}, source.name(path));
  return { ...config, path, folder: dirname(path) };
}
