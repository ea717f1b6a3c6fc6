import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import * as z from "zod";

export interface ModelWorkload {
  name: string;
  /** The baseline's, the candidate's and a second candidate's. They differ from their first word, and share nothing. */
  systems: [string, string, string];
  cases: { text: string; category: string }[];
  maxTokens: number;
  check: { type: string; value: string };
}

/** What the scripts that use node-llama-cpp by itself are given, as a JSON file. */
export interface DirectJob extends Pick<ModelWorkload, "cases" | "maxTokens"> {
  library: string;
  weights: string;
  threads: number;
  systems: string[];
}

const Rows = z.array(z.object({ text: z.string(), category: z.string() }));

function readBanking77(data: string): z.infer<typeof Rows> {
  const path = join(data, "banking77", "test.csv");
  if (existsSync(path)) return Rows.parse(parse(readFileSync(path), { columns: true }));
  const origin = "It is banking_data/test.csv in PolyAI-LDN/task-specific-datasets on GitHub.";
  throw new Error(`${path} does not exist. ${origin} Name the folder above banking77 with --data or GATE_BENCH_DATA.`);
}

/** The file is sorted by intent, so cases are taken at even steps. */
function sample<T>(rows: readonly T[], size: number): T[] {
  if (size > rows.length) throw new Error(`There are only ${rows.length} cases.`);
  return Array.from({ length: size }, (_, index) => rows[Math.floor((index * rows.length) / size)] ?? []).flat() as T[];
}

export function longPrompt(data: string, size: number): ModelWorkload {
  const rows = readBanking77(data);
  const intents = [...new Set(rows.map(({ category }) => category))].join("\n");
  return {
    name: "Long prompt, short answers",
    systems: [
      `Classify the bank customer's message as one of these intents:\n${intents}\nReply with the intent only.`,
      `You label messages for a bank. The labels are:\n${intents}\nAnswer with exactly one label, and nothing else.`,
      `Pick the topic of the customer's question from this list:\n${intents}\nWrite only the topic.`,
    ],
    cases: sample(rows, size),
    maxTokens: 10,
    check: { type: "icontains", value: "{{ category }}" },
  };
}

export function longAnswers(data: string, size: number): ModelWorkload {
  return {
    name: "Short prompt, longer answers",
    systems: [
      "You work in a bank's support team. Explain to the customer what to do.",
      "Answer the bank customer politely, step by step.",
      "Help this customer of our bank, in a few sentences.",
    ],
    cases: sample(readBanking77(data), size),
    maxTokens: 64,
    check: { type: "not-icontains", value: "guarantee" },
  };
}
