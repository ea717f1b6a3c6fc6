import { VerdictRecord } from "../evals/record.ts";
import type { DatedVerdict } from "../evals/stored-verdict.ts";
import type { Registered } from "../registry/bundle.ts";
import { badInput } from "../registry/errors.ts";
import { readJsonObject } from "../registry/store/objects.ts";
import { matchDigests, resolveRef } from "./refs.ts";
import type { Workspace } from "./workspace.ts";
import { readRelease } from "./workspace.ts";

/** The verdict that `ref` is the digest of, or else the bundle that it names with its newest verdict. */
export async function findVerdict(
  workspace: Workspace,
  ref: string,
): Promise<{ registered: Registered | undefined; verdict: DatedVerdict | undefined }> {
  const { verdicts } = await readRelease(workspace);
  const [named] = matchDigests(
    ref,
    verdicts.map(({ verdict }) => verdict),
  );
  const registered = named ? undefined : await resolveRef(workspace, ref);
  const found = verdicts.findLast(({ verdict, bundle }) => verdict === named || bundle === registered?.digest);
  if (!found) return { registered, verdict: undefined };
  const record = await readJsonObject(workspace.store, found.verdict, VerdictRecord);
  return { registered, verdict: { id: found.verdict, at: found.at, record } };
}

/** For a command that has nothing to do without one. */
export async function requireVerdict(workspace: Workspace, ref: string): Promise<DatedVerdict> {
  const { registered, verdict } = await findVerdict(workspace, ref);
  if (verdict) return verdict;
  const version = registered?.version;
  throw badInput(
    "unknown_ref",
    `${version} has not been evaluated, so it has no trials. Run gate evaluate ${version}.`,
  );
}
