import type { Command } from "commander";
import { badInput } from "../../registry/errors.ts";
import { type Fields, isFields } from "../../registry/fields.ts";
import { jsonIn } from "../../registry/json.ts";
import { count, quote } from "../../registry/wording.ts";
import type { Acting } from "../operations/change.ts";
import type { ReplayOptions } from "../operations/replay.ts";
import type { RunResult } from "../operations/run.ts";
import { block, wrap } from "../reports/layout.ts";
import { numberFlag } from "./flags.ts";
import { EXIT, type Printable, printed } from "./output.ts";
import { progressBar } from "./progress.ts";
import { printChange } from "./releasing.ts";
import { inProject, type Session } from "./session.ts";

/** A JSON object, or `field=text` pairs. */
function inputFrom(words: readonly string[]): Fields {
  const entries = words.flatMap((word): [string, unknown][] => {
    const [object, pair] = [jsonIn(word), /^([^={]+)=(.*)$/s.exec(word)];
    if (isFields(object)) return Object.entries(object);
    if (pair) return [[String(pair[1]), pair[2]]];
    throw badInput("usage", `${quote(word)} is neither field=text nor a JSON object.`);
  });
  return Object.fromEntries(entries);
}

async function runLines({ version, outcome, output, action, calls = [], error }: RunResult): Promise<string[]> {
  const { callText } = await import("../reports/trace.ts");
  if (action)
    return [`${version} wants to run ${action.tool}. It is held as ${action.id}, for the role ${action.role}.`];
  return [
    ...wrap("", error ? `${version} failed (${error.code}): ${error.message}` : `${version}: ${outcome}`),
    ...calls.map((call) => `  ${callText(call)}`),
    ...(output ? block(output) : []),
  ];
}

function exitFor({ action, error }: RunResult): number {
  return action ? EXIT.undecided : error ? EXIT.failed : EXIT.done;
}

/** The commands that carry live traffic, and decide what it holds. */
export function addTraffic(program: Command, session: Session): void {
  for (const add of [addRun, addReplay, addDecisions]) add(program, session);
}

function addRun(program: Command, session: Session): void {
  program
    .command("run")
    .description("send one live request through the router")
    .argument("[input...]", "field=text pairs, or a JSON object")
    .option("--input <json>", "the same")
    .option("--key <key>", "the user or session, which decides the arm")
    .action((words: string[], flags: { key?: string; input?: string }) =>
      inProject(session, async (workspace) => {
        const input = inputFrom(flags.input ? [flags.input, ...words] : words);
        const result = await (await import("../operations/run.ts")).run(workspace, input, flags);
        return printed(result, runLines, exitFor(result));
      }),
    );
}

function addReplay(program: Command, session: Session): void {
  program
    .command("replay")
    .description("send recorded requests through the router, as live traffic")
    .argument("<file>", "rows in the case format, with a key")
    .option("--concurrency <n>", "requests in flight at once (default: 8)", numberFlag)
    .action((file: string, flags: ReplayOptions) =>
      inProject(session, async (workspace) => {
        const [{ replay }, { statusReport }] = [
          await import("../operations/replay.ts"),
          await import("../reports/status.ts"),
        ];
        const bar = progressBar(process.stderr, "requests");
        const result = await replay(workspace, file, {
          ...flags,
          signal: session.interruption(),
          onProgress: bar.update,
        }).finally(bar.clear);
        const served = Object.entries(result.served).map(([version, requests]) => `${requests} by ${version}`);
        const parts = [
          ...served,
          result.held > 0 && `${result.held} held`,
          result.errors > 0 && `${result.errors} failed`,
        ];
        const lines = [
          `Replayed ${count(result.requests, "request")}: ${parts.filter(Boolean).join(", ")}.`,
          ...(result.firstError ? wrap("  ", `The first failure: ${result.firstError}`) : []),
        ];
        return printed(
          result,
          () => [...lines, "", ...statusReport(result.status)],
          result.error ? EXIT.failed : EXIT.done,
        );
      }),
    );
}

function addDecisions(program: Command, session: Session): void {
  for (const [name, description] of [
    ["approve", "let a held action run once, or sign off a promotion"],
    ["reject", "turn down a held action or a promotion"],
  ] as const) {
    program
      .command(name)
      .description(description)
      .argument("<id>", "the action's id, or the version")
      .option("--reason <text>", "why, for the record")
      .action((id: string, flags: Acting) =>
        inProject(session, async (workspace): Promise<Printable> => {
          const result = await (await import("../operations/approve.ts")).decide(
            workspace,
            id,
            name === "approve",
            flags,
          );
          if (!("run" in result)) return printChange(result);
          const wentOn = name === "approve" || result.action.state === "held";
          const lines = async (): Promise<string[]> => [result.message, ...(wentOn ? await runLines(result.run) : [])];
          return { json: result, lines, exit: wentOn ? exitFor(result.run) : EXIT.done };
        }),
      );
  }
}
