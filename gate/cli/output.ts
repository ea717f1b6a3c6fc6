import { styleText } from "node:util";
import { GateError, messageOf } from "../../registry/errors.ts";
import { visible } from "../../registry/wording.ts";
import { safeJson } from "../reports/json-text.ts";

export const EXIT = { done: 0, refused: 1, badInput: 2, undecided: 3, failed: 4, interrupted: 130 } as const;

/** What a command has to say, for programs and for people. */
export interface Printable {
  json: object;
  lines(): string[] | Promise<string[]>;
  exit: number;
}

export function printed<T extends object>(
  json: T,
  lines: (result: T) => ReturnType<Printable["lines"]>,
  exit: number = EXIT.done,
): Printable {
  return { json, lines: () => lines(json), exit };
}

const COLOURS = { PASS: "green", BLOCK: "red", INCONCLUSIVE: "yellow" } as const;

export async function render({ json, lines }: Printable, asJson: boolean): Promise<string> {
  if (asJson) return jsonDocument(json);
  const next = "next" in json ? ["", `Next: ${json.next}`] : [];
  // Every line is made safe here, in one place, whatever text a report put in it.
  const text = `${[...(await lines()), ...next].map(visible).join("\n")}\n`;
  if (!process.stdout.isTTY || !process.stdout.hasColors()) return text;
  return text.replace(/^(PASS|BLOCK|INCONCLUSIVE)\b/, (_all, word: keyof typeof COLOURS) =>
    styleText(["bold", COLOURS[word]], word),
  );
}

export function jsonDocument(value: object): string {
  return safeJson(value, 2);
}

export function describeFailure(error: unknown): { code: string; message: string; exit: number } {
  if (!(error instanceof GateError)) {
    const detail =
      process.env.GATE_DEBUG && error instanceof Error
        ? error.stack
        : `${messageOf(error)}\nSet GATE_DEBUG=1 to see where.`;
    return { code: "internal", message: `unexpected failure: ${detail}`, exit: EXIT.failed };
  }
  const { code, message, blame } = error;
  return {
    code,
    message,
    exit: code === "interrupted" ? EXIT.interrupted : blame === "input" ? EXIT.badInput : EXIT.failed,
  };
}

export function tell(message: string): void {
  process.stderr.write(`gate: ${message.split("\n").map(visible).join("\n")}\n`);
}
