import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { count, visibleLines } from "../../../registry/wording.ts";

/** Text from a model, a tool or a case. Anything else is shown as JSON. Nobody should approve what they could not see. */
export function Verbatim({ value }: { value: unknown }): VNode {
  return <pre>{visibleLines(typeof value === "string" ? value : JSON.stringify(value ?? null, null, 2))}</pre>;
}

const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

export function When({ iso }: { iso: string }): VNode {
  const seconds = (Date.parse(iso) - Date.now()) / 1000;
  const unit = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  const words = unit && new Intl.RelativeTimeFormat("en").format(Math.trunc(seconds / unit[1]), unit[0]);
  return (
    <time dateTime={iso} title={new Date(iso).toString()}>
      {words ?? (seconds > 5 ? "in under a minute" : "just now")}
    </time>
  );
}

/** The start of a long list, and a button for more of it. */
export function useSome<T>(all: readonly T[], step: number, noun: string, plural?: string): [T[], VNode | false] {
  const [most, setMost] = useState(step);
  const more = all.length > most && (
    <button type="button" class="more" onClick={() => setMost(most + 5 * step)}>
      Show more of {count(all.length, noun, plural)}
    </button>
  );
  return [all.slice(0, most), more];
}
