import type { VNode } from "preact";
import { ownValue } from "../../../registry/fields.ts";
import type { Tone } from "./states.tsx";

/** A word that is not here is grey: only what was earned is green. */
const TONES: Record<string, Tone> = {
  pass: "good",
  passed: "good",
  active: "good",
  gained: "good",
  approved: "good",
  block: "bad",
  blocked: "bad",
  fail: "bad",
  failed: "bad",
  lost: "bad",
  refused: "bad",
  rejected: "bad",
  override: "bad",
  unknown: "bad",
  "rolled back": "bad",
  inconclusive: "warn",
  unproven: "warn",
  incomplete: "warn",
  expired: "warn",
  held: "warn",
  pending: "warn",
  interrupted: "warn",
  unapproved: "warn",
  flaky: "warn",
  missing: "warn",
  "no score": "warn",
  shadow: "trial",
  canary: "trial",
};

export function toneOf(word: string): Tone {
  return ownValue(TONES, word) ?? "plain";
}

export function Badge({ children, tone = toneOf(children) }: { children: string; tone?: Tone }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}
