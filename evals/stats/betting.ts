const FRACTIONS = [0.05, 0.1, 0.2, 0.4, 0.8];
const RATIOS = [1.5, 2, 3, 5, 10];
/** How many ties the estimate of a bet's pace starts from, so that the first few outcomes do not swing it. */
const IMAGINED_TIES = 20;
/** Far past any threshold, and still a number in JSON. */
const LARGEST_WEALTH = 1e12;

/** The mean of some numbers, from their logarithms. */
function meanFromLogs(logs: readonly number[]): number {
  return Math.min(LARGEST_WEALTH, logs.reduce((total, log) => total + Math.exp(log), 0) / logs.length);
}

/**
 * An e-process: the wealth of a few gamblers who each start with 1 and bet against a claim. While the claim is true,
 * their mean reaches 1/α with a chance of at most α, however often it is looked at.
 */
export class Bet {
  readonly #gamblers: { payoff(outcome: number): number; logWealth: number }[];
  count = 0;

  constructor(payoffs: readonly ((outcome: number) => number)[]) {
    this.#gamblers = payoffs.map((payoff) => ({ payoff, logWealth: 0 }));
  }

  feed(outcome: number): void {
    for (const gambler of this.#gamblers) gambler.logWealth += Math.log(gambler.payoff(outcome));
    this.count += 1;
  }

  get wealth(): number {
    return meanFromLogs(this.#gamblers.map(({ logWealth }) => logWealth));
  }

  /** About how many more outcomes it takes to reach `threshold` at the pace so far. Null if that pace never will. */
  outcomesToReach(threshold: number): number | null {
    if (this.wealth >= threshold) return 0;
    const paces = this.#gamblers.map(({ payoff, logWealth }) => {
      return { logWealth, pace: (logWealth + IMAGINED_TIES * Math.log(payoff(0))) / (this.count + IMAGINED_TIES) };
    });
    for (let more = 1; more < 1e7; more = Math.ceil(more * 1.05)) {
      if (meanFromLogs(paces.map(({ logWealth, pace }) => logWealth + more * pace)) >= threshold) return more;
    }
    return null;
  }
}

/** Against "the candidate is worse by `margin` or more". An outcome is the candidate's score less the baseline's. */
export function passBet(margin: number): Bet {
  return new Bet(FRACTIONS.map((fraction) => (change) => 1 + (fraction * (change + margin)) / (1 - margin)));
}

/** Against "the candidate is worse by at most `slack`". */
export function blockBet(slack: number): Bet {
  return new Bet(FRACTIONS.map((fraction) => (change) => 1 + (fraction * (-slack - change)) / (1 + slack)));
}

/** Against "the failure rate is at most `rate`". An outcome is a share of failures. */
export function rateBet(rate: number): Bet {
  const raised = RATIOS.map((ratio) => Math.min(ratio * rate, (1 + rate) / 2));
  return new Bet(
    raised.map((higher) => (share) => (share * higher) / rate + ((1 - share) * (1 - higher)) / (1 - rate)),
  );
}

/** Against "a key that fails is in the canary no more often than its `share` of the keys would make it". */
export function canaryWealth(share: number, failedInCanary: number, failedInControl: number): number {
  const failed = failedInCanary + failedInControl;
  return meanFromLogs(
    RATIOS.map((ratio) => failedInCanary * Math.log(ratio) - failed * Math.log(1 - share + share * ratio)),
  );
}
