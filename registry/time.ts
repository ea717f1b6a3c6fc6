export const DAY_MS = 86_400_000;

/** For a library that insists on a time limit, where the trial's stopwatch is the only one. It is the longest timer. */
export const NO_TIMEOUT_MS = 2 ** 31 - 1;
