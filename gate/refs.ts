import { dirname, relative, resolve, sep } from "node:path";
import type { Registered } from "../registry/bundle.ts";
import { digestPrefix } from "../registry/digest.ts";
import { badInput } from "../registry/errors.ts";
import type { Source } from "../registry/files/source.ts";
import type { PinWeights } from "../registry/read-model.ts";
import { loadBundle, registerBundle, type Version, versionsOf } from "../registry/versions.ts";
import { listSome, quote } from "../registry/wording.ts";
import { readRelease, type Workspace } from "./workspace.ts";

const VERSION = /^v\d+$/i;

/** The digests that start as `ref` does. */
export function matchDigests(ref: string, digests: Iterable<string>): string[] {
  const prefix = digestPrefix(ref);
  const matches = prefix ? [...new Set(digests)].filter((digest) => digest.startsWith(`sha256:${prefix}`)) : [];
  if (matches.length > 1) throw badInput("ambiguous_ref", `${ref} starts several digests. Give more of it.`);
  return matches;
}

function namesFile(ref: string): boolean {
  return ref !== "active" && !ref.startsWith("git:") && !VERSION.test(ref) && !digestPrefix(ref);
}

/** A bundle that must exist. `beside` is the ref whose file a bare `git:<rev>` means. */
export async function resolveRef(workspace: Workspace, ref: string, beside?: string): Promise<Registered> {
  const found = await findRef(workspace, ref, beside);
  if (found) return found;
  if (ref === "active") throw badInput("unknown_ref", "Nothing is active yet. Run gate adopt, or gate promote.");
  throw badInput("unknown_ref", `The bundle's file does not exist at ${quote(ref)}.`);
}

/** Undefined when nothing is active, or when the revision has no such file. A file is registered on the spot. */
export async function findRef(workspace: Workspace, ref: string, beside?: string): Promise<Registered | undefined> {
  if (!ref.trim()) throw badInput("unknown_ref", "A bundle's name is empty. Is a variable unset?");
  if (namesFile(ref)) return registerFile(workspace, workspace.files, resolve(workspace.cwd, ref));
  if (ref.startsWith("git:")) return findInGit(workspace, ref, beside);
  const { versions, active } = await readRelease(workspace);
  if (ref === "active" && !active) return undefined;
  const [digest = ""] = ref === "active" ? [active?.digest] : matchDigests(ref, versions.keys());
  const known: Version[] = [...versions.values()];
  const version = versions.get(digest) ?? known.find((candidate) => candidate.version === ref.toLowerCase());
  if (version) return loadBundle(workspace.store, version);
  const newest = listSome(known.map((candidate) => candidate.version).reverse());
  throw badInput(
    "unknown_ref",
    `There is no bundle ${ref}. ${newest ? `Registered: ${newest}.` : "None is registered yet."}`,
  );
}

async function findInGit(
  workspace: Workspace,
  ref: string,
  beside: string | undefined,
): Promise<Registered | undefined> {
  const [, revision = "", named] = /^git:([^:]*)(?::(.+))?$/s.exec(ref) ?? [];
  const path = named ? resolve(workspace.cwd, named) : beside && (await fileOf(workspace, beside));
  if (!path) throw badInput("unknown_ref", `${quote(ref)} needs a file here, as in git:main:bundle.yaml.`);
  const { gitRevision } = await import("../registry/files/git.ts");
  const source = await gitRevision(
    revision,
    named || !(await workspace.files.has(path)) ? workspace.cwd : dirname(path),
  );
  // A file that was named and is not there is a mistake. Only the candidate's own file may be new.
  const former = named ? path : await source.formerPath(path);
  if (former !== undefined && former !== path) workspace.warn(`The bundle was renamed. It was ${source.name(former)}.`);
  return former === undefined ? undefined : registerFile(workspace, source, former);
}

async function fileOf(workspace: Workspace, ref: string): Promise<string | undefined> {
  if (namesFile(ref)) return resolve(workspace.cwd, ref);
  const { digest } = await resolveRef(workspace, ref);
  const file = versionsOf(await workspace.ledger.read()).get(digest)?.file;
  return file && resolve(workspace.project.folder, file);
}

export async function registerFile(
  { store, ledger, project, env, warn }: Workspace,
  source: Source,
  path: string,
): Promise<Registered & { isNew: boolean }> {
  const pinWeights: PinWeights = async (model, origin) =>
    (await import("../models/llama/weights.ts")).pinWeights(model, origin, env, {
      onStart: (what) => warn(`Downloading ${what}. gate models pull does this with a progress bar.`),
    });
  const packed = await (await import("../registry/read-bundle.ts")).readBundle(source, path, pinWeights);
  return registerBundle(store, ledger, packed, relative(project.folder, path).split(sep).join("/"));
}
