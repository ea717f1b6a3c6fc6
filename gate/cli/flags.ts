import { type Command, InvalidArgumentError } from "commander";

export function numberFlag(text: string): number {
  if (text.trim() === "" || !Number.isFinite(Number(text))) throw new InvalidArgumentError("It must be a number.");
  return Number(text);
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function withReportFlags(command: Command): Command {
  return command
    .option("--junit <file>", "write a JUnit report")
    .option("--markdown <file>", "write a report for a pull request")
    .option("--html <file>", "write the card, one self-contained page");
}

/** For the commands that run a suite. */
export function withRunFlags(command: Command): Command {
  return command
    .option("--repeats <n>", "trials of each case (default: 3, or 1 above 200 cases)", numberFlag)
    .option("--concurrency <n>", "trials in flight at once (default: 8, or 32 on local models)", numberFlag)
    .option("--subset <name>", "only one of suite.subsets; a pass is no evidence for promotion")
    .option("--max-cost <dollars>", "start no call once this much is spent", numberFlag)
    .option("--max-calls <n>", "start no call after this many", numberFlag);
}
