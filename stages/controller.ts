import type { LedgerEvent } from "../registry/events.ts";
import type { Entry } from "../registry/ledger.ts";
import { Monitor } from "./monitor.ts";
import { type NextStep, nextStep } from "./next-step.ts";
import type { Phase } from "./phase.ts";
import { phaseOf } from "./phase.ts";
import { foldLedger } from "./release.ts";
import { rollBack } from "./rollback.ts";
import type { LiveSite } from "./site.ts";
import type { Summary } from "./summary.ts";

export const CONTROLLER = "controller";

export interface Turn {
  step: NextStep;
  /** What was written. */
  event: LedgerEvent | undefined;
}

/** Acts on a phase's evidence. Several can run at once: the ledger lets one of them write. */
export class Controller {
  readonly #site: LiveSite;
  #monitor: Monitor | undefined;

  constructor(site: LiveSite) {
    this.#site = site;
  }

  /** All of a phase's evidence. While the phase stays the same, it reads only what is new. */
  evidenceOf(phase: Phase): Promise<Summary> {
    if (this.#monitor?.phase.generation !== phase.generation) this.#monitor = new Monitor(this.#site, phase);
    return this.#monitor.catchUp();
  }

  /**
   * One step at most. It always rolls back on harm, and advances only where the stage says `auto`, or for a person who
   * has `asked` on the ledger as they saw it. Undefined when nothing is being judged.
   */
  async tick(asked?: {
    entries: readonly Entry[];
    actor: string;
    reason: string | undefined;
  }): Promise<Turn | undefined> {
    const { ledger, now } = this.#site;
    const entries = asked?.entries ?? (await ledger.read());
    const release = foldLedger(entries);
    const [{ rollout }, phase] = [release, phaseOf(release)];
    // A watch is given a little longer, for the observations of its last moments to arrive.
    if (!phase || (!rollout && now().getTime() > phase.endMs + phase.settleMs + 5000)) {
      this.#monitor = undefined;
      return undefined;
    }
    const actor = asked?.actor ?? (phase.step?.auto ? CONTROLLER : undefined);
    const decide = async (): Promise<NextStep> =>
      nextStep(phase, rollout, await this.evidenceOf(phase), now().getTime());
    const hasFollowed = this.#monitor?.phase.generation === phase.generation;
    let step = await decide();
    // It froze keys by the clock, and another gateway may have written their failures later. So it counts afresh.
    if (step.kind === "advance" && actor && hasFollowed) {
      this.#monitor = undefined;
      step = await decide();
    }

    if (step.kind === "rollBack") {
      const request = {
        bundle: phase.candidate,
        to: undefined,
        reason: step.reason,
        cause: step.cause,
        actor: CONTROLLER,
      };
      return { step, event: (await rollBack(this.#site, request, entries)).event };
    }
    const asks =
      step.kind === "signOff" && actor && !(rollout?.awaitsSignOff && (!asked || rollout.askedBy.includes(actor)));
    const event: LedgerEvent | undefined =
      step.kind === "advance"
        ? { ...step.event, ...(asked?.reason && { reason: asked.reason }) }
        : asks
          ? { type: "signOffAsked", bundle: phase.candidate }
          : undefined;
    return { step, event: actor && event && (await ledger.append(entries, event, actor)) ? event : undefined };
  }
}
