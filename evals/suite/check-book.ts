import type { StoredObject } from "../../registry/digest.ts";
import { badInput, locate } from "../../registry/errors.ts";
import { type Fields, toText } from "../../registry/fields.ts";
import type { Origin } from "../../registry/files/named.ts";
import type { Workshop } from "../checks/check.ts";
import { type Check, compileCheck, type Scorer } from "../checks/compile.ts";
import type { Bench } from "../judges/bench.ts";
import type { CaseRow } from "./case-files.ts";

/** A suite's checks: those for every case, and those that cases bring. */
export interface CheckBook {
  common: readonly Check[];
  /** The common checks that have applied to a case so far. */
  used: ReadonlySet<Check>;
  /** The code of module checks. */
  objects: ReadonlyMap<string, StoredObject>;
  workshop: Workshop;
  mentions: Record<"tool" | "guard" | "argument" | "approval", Set<string>>;
  own(row: CaseRow, written: readonly unknown[]): Promise<Check[]>;
  /** Never empty: a case that nothing checks would always pass. */
  scorers(row: CaseRow, own: readonly Check[]): Scorer[];
  /** A condition compares text exactly, so a row that says "Refund" among "refund"s would slip past its check. */
  requireSameChecks(row: CaseRow, usual: Fields): void;
}

export async function openCheckBook(
  written: readonly unknown[],
  origin: Origin,
  stateFolder: string,
  bench?: Bench,
): Promise<CheckBook> {
  const objects = new Map<string, StoredObject>();
  const mentions = {
    tool: new Set<string>(),
    guard: new Set<string>(),
    argument: new Set<string>(),
    approval: new Set<string>(),
  };
  const workshop: Workshop = {
    ...origin,
    bench,
    mention(kind, names) {
      for (const name of [names].flat()) if (typeof name === "string" && !name.includes("{")) mentions[kind].add(name);
    },
    keep: (object) => objects.set(object.digest, object),
    codeCache: {
      stateFolder,
      read: async (digest) => objects.get(digest)?.body ?? Promise.reject(new Error(`${digest} was not kept`)),
    },
  };
  const common: Check[] = [];
  for (const [index, check] of written.entries())
    common.push(await compileCheck(check, `suite.checks[${index}]`, workshop));
  const used = new Set<Check>();
  // A check that read files is compiled once, so that the run scores with the content that was digested.
  const pinned = new Map<string, Check>();

  return {
    common,
    used,
    objects,
    workshop,
    mentions,
    async own({ at, folder }, checks) {
      const compiled: Check[] = [];
      for (const [index, spec] of checks.entries()) {
        const key = JSON.stringify([folder, spec]);
        const check = pinned.get(key) ?? (await compileCheck(spec, `${at}: checks[${index}]`, { ...workshop, folder }));
        if (check.definition.content !== undefined) pinned.set(key, check);
        compiled.push(check);
      }
      return compiled;
    },
    scorers(row, own) {
      const scorers: Scorer[] = [];
      try {
        for (const check of own.length > 0 ? [...common, ...own] : common) {
          const scorer = check.scorerFor(row);
          if (scorer) scorers.push(scorer);
          if (scorer && common.includes(check)) used.add(check);
        }
      } catch (error) {
        throw locate(error, row.at);
      }
      if (scorers.length > 0) return scorers;
      throw badInput("no_checks", `${row.at}: no check applies to this case. Add one to it, or to suite.checks.`);
    },
    requireSameChecks(row, usual) {
      for (const [name, spelling] of Object.entries(usual)) {
        const written = row.fields[name];
        if (spelling === undefined || toText(written) === toText(spelling)) continue;
        const respelt = { ...row, fields: { ...row.fields, [name]: spelling } };
        const index = common.findIndex((check) => !check.scorerFor(row) !== !check.scorerFor(respelt));
        if (index === -1) continue;
        const problem = `${name} has ${JSON.stringify(written)} here and ${JSON.stringify(spelling)} above`;
        throw badInput(
          "invalid_row",
          `${row.at}: ${problem}, and suite.checks[${index}] tells them apart. Spell it one way.`,
        );
      }
    },
  };
}
