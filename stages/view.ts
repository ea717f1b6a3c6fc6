import { type InputReader, inputReader } from "../agent/input.ts";
import { compileWhen } from "../evals/checks/when.ts";
import { type LiveChecks, loadLiveChecks } from "../evals/live.ts";
import type { Registered } from "../registry/bundle.ts";
import type { Fields } from "../registry/fields.ts";
import type { Entry } from "../registry/ledger.ts";
import type { Gauge } from "../registry/rollout-plan.ts";
import { loadBundle } from "../registry/versions.ts";
import type { Arm, Uncounted } from "./observation.ts";
import { hashKey, type Phase, phaseOf, takesPart } from "./phase.ts";
import { foldLedger, versionOf } from "./release.ts";
import type { LiveSite } from "./site.ts";

export interface Served extends Registered {
  reader: InputReader;
}

/** What a gateway serves at one generation. It is replaced whole, so a request never sees half a change. */
export interface View {
  generation: number;
  active: Served | undefined;
  candidate: Served | undefined;
  phase: Phase | undefined;
  gauge: Gauge | undefined;
  /** Undefined when they could not be loaded, which leaves requests unscored. */
  checks: Promise<LiveChecks | undefined>;
  matches(fields: Fields): boolean;
}

export async function buildView(site: LiveSite, entries: readonly Entry[], before: View | undefined): Promise<View> {
  const release = foldLedger(entries);
  const serve = async (digest: string | undefined): Promise<Served | undefined> => {
    const known = [before?.active, before?.candidate].find((served) => served?.digest === digest);
    if (known || !digest) return known;
    const registered = await loadBundle(site.store, versionOf(release, digest));
    return { ...registered, reader: inputReader(registered.bundle) };
  };
  const phase = phaseOf(release);
  const gauge = phase?.gauge ?? release.active?.gauge;
  const load = async (): Promise<LiveChecks | undefined> => {
    if (!gauge) return () => [];
    const known = before?.gauge?.suite === gauge.suite ? await before.checks : undefined;
    return (
      known ??
      loadLiveChecks(site, gauge.suite).catch(
        (error: Error) => void site.warn(`The checks could not be loaded: ${error.message}`),
      )
    );
  };
  const [active, candidate] = [await serve(release.active?.digest), await serve(release.rollout?.digest)];
  return {
    generation: entries.length,
    active,
    candidate,
    phase,
    gauge,
    checks: load(),
    matches: compileWhen(phase?.step?.filter),
  };
}

/** Where one request goes, and what it is evidence of. */
export interface Route {
  served: Served;
  shadow?: Served | undefined;
  /** Set when it counts as evidence. */
  evidence?: { phase: Phase; arm: Arm; key: string } | undefined;
  uncounted?: Uncounted | undefined;
}

/** The one routing rule. Without a lease, a gateway serves the active bundle alone and gathers no evidence. */
export function route(
  view: View,
  active: Served,
  key: string | undefined,
  fields: Fields,
  hasLease: boolean,
  nowMs: number,
): Route {
  const { phase, candidate } = view;
  if (!phase || !hasLease || (nowMs >= phase.endMs && phase.stage === "watch")) return { served: active };
  if (!key) return { served: active, uncounted: "keyless" };
  if (!view.matches(fields)) return { served: active, uncounted: "filtered" };
  const hashed = hashKey(phase, key);
  const evidence = (arm: Arm): Route["evidence"] => ({ phase, arm, key: hashed });
  if (!candidate) return { served: active, evidence: evidence("candidate") };
  const isIn = takesPart(phase, hashed);
  if (phase.stage === "shadow")
    return isIn ? { served: active, shadow: candidate, evidence: evidence("control") } : { served: active };
  return isIn
    ? { served: candidate, evidence: evidence("candidate") }
    : { served: active, evidence: evidence("control") };
}
