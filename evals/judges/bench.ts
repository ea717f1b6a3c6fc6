import { Runtime, type Site } from "../../agent/runtime.ts";
import { addressOf, endpointHash } from "../../models/endpoint.ts";
import { Fault, ProviderError } from "../../models/model.ts";
import { isHosted } from "../../models/providers.ts";
import { canonicalJson, seedFrom, shortHash } from "../../registry/digest.ts";
import { badInput, GateError, locate } from "../../registry/errors.ts";
import type { Fields } from "../../registry/fields.ts";
import type { Source } from "../../registry/files/source.ts";
import type { Shelf } from "../../registry/store/store.ts";
import { clip, quote, suggest } from "../../registry/wording.ts";
import { Budget } from "../runner/budget.ts";
import type { Ask, SideModel } from "../side-model.ts";
import { JudgeDecision, type Matter, questionOn, readDecision } from "./decision.ts";
import { addDecisions, readDecisions } from "./files.ts";

const ATTEMPTS = 2;

export interface Judge {
  name: string;
  /** Covers its model, settings, rubric and what it is shown. */
  digest: string;
  model: SideModel;
  needsTrueQuote: boolean;
  /** The file in the repository that holds its decisions. */
  file: { source: Source; path: string } | undefined;
}

/** A decision, or why there is none. */
type Outcome = JudgeDecision | string;

/** A suite's judges. Each decides a text once: from its file, or else from the store, or else by being asked. */
export class Bench {
  readonly site: Site;
  readonly judges = new Map<string, Judge>();
  /** The ids of the cases that adjudications name, and of those that a judge applies to. */
  readonly caseIds = { named: new Set<string>(), judged: new Set<string>() };
  budget = new Budget();
  /** Calls to judges so far. */
  calls = 0;
  /** Off while a judge is measured, or it would get the credit for its own corrections. */
  heedsAdjudications = true;
  readonly #runtime: Runtime;
  readonly #asks = new Map<string, Promise<Ask>>();
  readonly #outcomes = new Map<string, Promise<Outcome>>();
  readonly #files = new Map<string, { source: Source; held: Map<string, JudgeDecision>; used: Map<string, Fields> }>();

  constructor(site: Site) {
    this.site = site;
    this.#runtime = new Runtime(site);
  }

  async seat(judge: Judge): Promise<void> {
    if (!this.judges.has(judge.digest)) this.judges.set(judge.digest, judge);
    if (!judge.file || this.#files.has(judge.file.path)) return;
    const { source, path } = judge.file;
    this.#files.set(path, { source, held: await readDecisions(source, path), used: new Map() });
  }

  async decide(judge: Judge, matter: Matter): Promise<Outcome> {
    const key = shortHash(canonicalJson([judge.digest, matter]));
    const file = judge.file && this.#files.get(judge.file.path);
    const replayed = file?.held.get(key);
    if (replayed) return replayed;
    const pending = this.#outcomes.get(key) ?? this.#recallOrAsk(judge, matter, key);
    this.#outcomes.set(key, pending);
    const outcome = await pending.catch((error: unknown) => {
      throw locate(error, `the judge ${judge.name}`);
    });
    if (typeof outcome === "string") return outcome;
    file?.used.set(key, { judge: judge.name, text: clip(matter.text, 200), ...outcome });
    return outcome;
  }

  /** A ruling for a misspelt case would never apply, and nobody would know. */
  requireCases(): void {
    const { named, judged } = this.caseIds;
    const unknown = [...named].find((id) => !judged.has(id));
    if (unknown === undefined) return;
    const problem = `no judged case has the id ${quote(unknown)}. ${suggest(unknown, judged)}`;
    throw badInput("unknown_case", `adjudications: ${problem}`);
  }

  requireFiles(): void {
    if (this.#files.size > 0) return;
    throw badInput(
      "usage",
      '--record has nowhere to write. Give a judge check a file, as in "decisions: judged.jsonl".',
    );
  }

  /** The verdicts in the judges' files, by key. */
  recorded(): Map<string, JudgeDecision["verdict"]> {
    return new Map(
      [...this.#files.values()].flatMap(({ held }) => [...held].map(([key, { verdict }]) => [key, verdict])),
    );
  }

  /** Writes the decisions that were used to their judges' files. Gives the number that were new there. */
  async record(): Promise<number> {
    let added = 0;
    for (const [path, { source, used }] of this.#files) added += await addDecisions(source, path, used);
    return added;
  }

  cancel(reason: unknown): void {
    this.#runtime.cancel(reason);
  }

  close(): Promise<void> {
    return this.#runtime.close();
  }

  async #recallOrAsk(judge: Judge, matter: Matter, slot: string): Promise<Outcome> {
    const { store } = this.site;
    const shelf = this.#shelfOf(judge);
    const recall = async (): Promise<JudgeDecision | undefined> => {
      const [row] = await store.getTrials(shelf, [slot]);
      return row && JudgeDecision.parse(JSON.parse(row.body));
    };
    const recalled = await recall();
    if (recalled) return recalled;
    const outcome = await this.#ask(judge, matter, slot);
    if (typeof outcome === "string") return outcome;
    const written = await store.putTrials(shelf, [{ slot, createdMs: Date.now(), body: JSON.stringify(outcome) }]);
    // Of two processes that asked at once, the first to store its answer speaks for both.
    return written > 0 ? outcome : ((await recall()) ?? outcome);
  }

  #shelfOf({ digest, model: { identity } }: Judge): Shelf {
    const { model } = identity;
    const { env } = this.site;
    const endpoint = isHosted(model) ? endpointHash(addressOf(model, env), model.headers, env) : "";
    return { subject: shortHash(`judge ${digest} ${endpoint}`), sinceMs: 0 };
  }

  async #ask(judge: Judge, matter: Matter, key: string): Promise<Outcome> {
    let problem = "";
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const refusal = this.budget.start();
      if (refusal) return refusal;
      this.calls += 1;
      const opening = this.#asks.get(judge.digest) ?? judge.model.open(this.#runtime);
      this.#asks.set(judge.digest, opening);
      const ask = await opening;
      try {
        const answer = await ask(questionOn(matter, seedFrom(key) + attempt));
        this.budget.finish(answer.costUsd);
        const outcome = readDecision(answer, matter, judge.needsTrueQuote);
        if (typeof outcome !== "string") return outcome;
        problem = outcome;
      } catch (error) {
        const isTooLong = error instanceof GateError && error.code === "context_too_small";
        // The provider's own retries are used up by now.
        if (error instanceof ProviderError || isTooLong) return clip(error.message, 300);
        if (!(error instanceof Fault)) throw error;
        problem = clip(error.message, 300);
      }
    }
    return problem;
  }
}
