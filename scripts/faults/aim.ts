// Chooses where a kill falls, from the points that an unharmed run of the same command passed.
import assert from "node:assert/strict";

export interface Point {
  /** A statement is a `read`, or has the name of the table that it writes. After them come `result` and `exit`. */
  kind: string;
  /** Among those of its kind, from 1. */
  nth: number;
  atMs: number;
}

export interface Aim extends Pick<Point, "kind" | "nth"> {
  /** `after` is as the next point is reached. A delay starts at this point, and ends wherever the command then is. */
  moment: "before" | "after" | { delayMs: number };
}

export const LEDGER = "gate_ledger";
/** About as long as one write takes. */
const WRITE_MS = 0.6;

export function isWrite({ kind }: Point): boolean {
  return kind.startsWith("gate_");
}

/** The aim of a command's kill number `turn`, from 0. It may miss, since no two runs are quite alike. */
export function chooseAim(points: readonly Point[], turn: number, random: () => number): Aim {
  // These two cannot miss, so that even a short run has a kill on each side.
  if (turn < 2) return { kind: LEDGER, nth: 1, moment: turn === 0 ? "before" : "after" };
  const oneOf = (among: readonly Point[], moment: Aim["moment"]): Aim => {
    const point = among[Math.floor(random() * among.length)];
    assert(point, "there is no point to aim at");
    return { kind: point.kind, nth: point.nth, moment };
  };
  const ledgerAt = points.findIndex(({ kind }) => kind === LEDGER);
  switch (turn % 5) {
    case 0:
      return oneOf(points.slice(0, ledgerAt + 1), "before");
    case 1:
      return oneOf(points.slice(ledgerAt + 1), "before");
    case 2:
      return oneOf(points.filter(isWrite), "after");
    case 3:
      return oneOf(points.filter(isWrite), { delayMs: random() * WRITE_MS });
    default:
      return aimByClock(points, random);
  }
}

/** Any moment from the first statement, which is a read, to the exit. */
export function aimByClock(points: readonly Point[], random: () => number): Aim {
  const spanMs = (points.at(-1)?.atMs ?? 0) - (points[0]?.atMs ?? 0);
  return { kind: "read", nth: 1, moment: { delayMs: random() * spanMs } };
}
