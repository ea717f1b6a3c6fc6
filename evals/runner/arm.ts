import { type InputReader, inputHash, inputReader } from "../../agent/input.ts";
import type { Site } from "../../agent/runtime.ts";
import { drifts, subjectOf } from "../../agent/subject.ts";
import type { Registered } from "../../registry/bundle.ts";
import { canonicalJson, shortHash } from "../../registry/digest.ts";
import { locate } from "../../registry/errors.ts";
import type { Shelf } from "../../registry/store/store.ts";
import type { Case, Suite } from "../suite/suite.ts";
import type { Role } from "../verdict/evidence.ts";
import { readSlot, type Series, slotName } from "./slots.ts";

/** One side of an evaluation. */
export interface Arm {
  role: Role;
  registered: Registered;
  reader: InputReader;
  shelf: Shelf;
  /** For each case, the name under which this bundle's trials of it are stored. */
  keys: string[];
  /** The slots that hold a trial. */
  stored: Set<string>;
}

/** A place for one trial. */
export interface Want {
  arm: Arm;
  item: Case;
  series: Series;
  repeat: number;
  /** Set when the usual slot holds a crash, which counts against a candidate and must not excuse one. */
  standIn?: true;
}

export function slotOf({ arm, item, series, repeat, standIn }: Want): string {
  return slotName(arm.keys[item.index] ?? "", series, repeat, standIn ?? false);
}

/** Checks that the bundle can read every case, and finds the trials that it already has. */
export async function openArm(
  role: Role,
  registered: Registered,
  suite: Suite,
  site: Site,
  sinceMs: number,
): Promise<Arm> {
  const reader = inputReader(registered.bundle);
  const hashes = suite.cases.map((item) => {
    try {
      const request = suite.requestOf(item);
      const { mocks, approvals } = request;
      const hash = inputHash(reader.read(request));
      return mocks || approvals ? shortHash(canonicalJson([hash, mocks, approvals])) : hash;
    } catch (error) {
      throw locate(error, `${item.at}, for ${registered.version}`);
    }
  });
  const shelf = {
    subject: subjectOf(registered, suite.services, site.env),
    sinceMs: drifts(registered.bundle) ? sinceMs : 0,
  };
  const stored = new Set(await site.store.listTrials(shelf));
  return { role, registered, reader, shelf, keys: numberTwins(hashes, suite.cases), stored };
}

/** Cases with the same input get trials of their own. If they shared, one lucky reply would count as many. */
function numberTwins(hashes: readonly string[], cases: readonly Case[]): string[] {
  if (new Set(hashes).size === hashes.length) return [...hashes];
  const keys = [...hashes];
  const seen = new Map<string | undefined, number>();
  for (const { index } of cases.toSorted((a, b) => (a.id < b.id ? -1 : 1))) {
    const earlier = seen.get(hashes[index]) ?? 0;
    seen.set(hashes[index], earlier + 1);
    if (earlier > 0) keys[index] += `-${earlier}`;
  }
  return keys;
}

/** How far the arm's stored repeats of these cases reach. */
export function storedRepeats({ keys, stored }: Arm): number {
  const inSuite = new Set(stored.size > 0 ? keys : []);
  let repeats = 0;
  for (const slot of stored) {
    const found = readSlot(slot);
    if (found && inSuite.has(found.key)) repeats = Math.max(repeats, found.repeat + 1);
  }
  return repeats;
}
