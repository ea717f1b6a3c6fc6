#!/usr/bin/env node
import Module from "node:module";
import { codeOf } from "../../registry/errors.ts";
import { visible } from "../../registry/wording.ts";
import { describeFailure, EXIT, jsonDocument, render, tell } from "./output.ts";
import { runCommand } from "./program.ts";

// From Node 22, compiled code is kept between runs. That is an eighth of a short command's time.
Reflect.get(Module, "enableCompileCache")?.();

const args = process.argv.slice(2);
const asJson = args.includes("--json");
const print = process.stdout.write.bind(process.stdout);
let exitCode: number | undefined;

// A user's check runs in this process. What it prints must not mix with the result.
process.stdout.write = process.stderr.write.bind(process.stderr);
// A reader that closes the pipe early, as `head` does, changes nothing about the verdict.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error) => codeOf(error) === "EPIPE" || process.exit(EXIT.failed));
}
process.on("uncaughtException", fail);
// Nor may such code end the process with a code of its own: only a finished command can exit 0 or 1.
process.on("exit", (code) => {
  if (exitCode === undefined) report(new Error("the process ended before the command did"));
  process.exitCode = code === exitCode ? code : EXIT.failed;
});

function report(error: unknown): number {
  const { code, message, exit } = describeFailure(error);
  if (asJson) print(jsonDocument({ error: { code, message } }));
  else tell(message);
  return exit;
}

function exitWith(code: number, text = ""): void {
  exitCode = code;
  print(text, () => process.exit(code));
}

function fail(error: unknown): void {
  if (exitCode === undefined) exitWith(report(error));
}

/** The first signal lets the command save its work. The second does not wait. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(signal, () => (controller.signal.aborted ? exitWith(EXIT.interrupted) : controller.abort()));
  }
  return controller.signal;
}

function narrate(lines: string[]): void {
  (asJson ? process.stdout.write : print)(`${lines.map(visible).join("\n")}\n`);
}

runCommand(args, { interruption, narrate })
  .then(async (result) => {
    const text = await render(result, asJson);
    if (exitCode === undefined) exitWith(result.exit, text);
  })
  .catch(fail);
