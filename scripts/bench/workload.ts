// The job that every contender does: two prompts, three checks, one repeat.

export const CONCURRENCY = 16;
export const MODEL = "bench";
export const PROMPTS = { baseline: "Route this. {{ ticket }}", candidate: "Pick a team. {{ ticket }}" };
export const FORBIDDEN = "guaranteed";
export const PATTERN = "^Ticket \\d+";

export interface BenchCase {
  ticket: string;
  expected: string;
}

/** How many cases passed all three checks. */
export interface Passed {
  baseline: number;
  candidate: number;
}

export function casesOf(count: number): BenchCase[] {
  return Array.from({ length: count }, (_, index) => ({
    ticket: `Ticket ${index}: I was charged twice this month, and would like one payment back.`,
    expected: `team-${index % 7}`,
  }));
}

/**
 * In each hundred cases, both prompts fail each check once, so a contender that skips a check gets another count.
 * The baseline fails once more, so one that mixes up the prompts does too. No case gets worse: gate would look at
 * it again, with calls that the others do not make.
 */
export function replyTo(prompt: string): string {
  const index = Number(/Ticket (\d+)/.exec(prompt)?.[1]);
  const place = index % 100;
  const wrongTeam = place === 1 || (place === 4 && prompt.startsWith("Route"));
  const team = wrongTeam ? "nobody" : `team-${index % 7}`;
  return `${place === 2 ? "Case" : "Ticket"} ${index} goes to ${team}.${place === 3 ? " A refund is Guaranteed." : ""}`;
}

/** Worked out from the rule above, without running any check. */
export function expectedPasses(count: number): Passed {
  const places = Array.from({ length: count }, (_, index) => index % 100);
  const passing = (failing: number[]): number => places.filter((place) => !failing.includes(place)).length;
  return { baseline: passing([1, 2, 3, 4]), candidate: passing([1, 2, 3]) };
}
