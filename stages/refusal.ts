/** A request that the rules turn down. Nothing is written. */
export interface Refusal {
  outcome: "refused" | "waiting";
  code: string;
  message: string;
  next: string;
  event?: undefined;
}

export function refuse(code: string, message: string, next: string): Refusal {
  return { outcome: "refused", code, message, next };
}
