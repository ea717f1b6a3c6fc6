import { grouped } from "../../registry/wording.ts";

/** One decimal, or as many as it takes to keep a small figure from reading as 0. */
function hundredths(share: number): string {
  const size = Math.abs(share * 100);
  return size > 1e-9 && size < 0.05 ? size.toPrecision(1) : size.toFixed(1);
}

export function percent(share: number | null | undefined): string {
  return share == null ? "n/a" : `${hundredths(share)}%`;
}

/** The size of a change, without its sign. */
export function points(change: number): string {
  return `${hundredths(change)} points`;
}

export function signed(change: number | null | undefined): string {
  if (change == null) return "n/a";
  return `${Math.abs(change) < 1e-11 ? "" : change < 0 ? "-" : "+"}${hundredths(change)}`;
}

export function dollars(amount: number): string {
  return `$${amount >= 1 || amount === 0 ? amount.toFixed(2) : Number(amount.toPrecision(3)).toFixed(9).replace(/0+$/, "")}`;
}

export function milliseconds(amount: number): string {
  return `${amount < 10 ? amount.toFixed(1) : grouped(Math.round(amount))} ms`;
}
