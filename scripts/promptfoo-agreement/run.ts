// Runs promptfoo and the project that gate imports from it against one local server, and compares every case.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { importPromptfoo, openGate } from "../../gate/index.ts";
import { writeNew } from "../../gate/write-files.ts";
import { type ChatServer, startChatServer } from "../bench/chat-server.ts";
import { isRerun, rerunOffline } from "../bench/offline.ts";
import { installPromptfoo, promptfooCommand } from "../bench/promptfoo.ts";
import { CONFIGURATIONS, type Configuration } from "./configurations.ts";

const Theirs = z.object({
  results: z.object({
    results: z.array(
      z.object({
        success: z.boolean(),
        promptIdx: z.int(),
        testIdx: z.int(),
        response: z.object({ output: z.string() }),
      }),
    ),
  }),
});
const Ours = z.object({ id: z.string(), score: z.number().nullable(), output: z.string().nullable() });

interface Outcome {
  name: string;
  output: string | null;
  pass: boolean | null;
}

async function runPromptfoo(folder: string): Promise<Outcome[]> {
  const args = ["eval", "-c", "config.json", "-o", "out.json", "--no-cache", "--no-table", "--no-progress-bar"];
  const command = promptfooCommand(args, folder);
  const child = spawn(command.node ?? process.execPath, command.args, {
    cwd: folder,
    env: { ...process.env, ...command.env, KEY: "unused" },
  });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  // It exits with 100 when a test fails.
  if (child.exitCode !== 0 && child.exitCode !== 100) throw new Error(`promptfoo failed:\n${stdout}${stderr}`);
  const { results } = Theirs.parse(JSON.parse(await readFile(join(folder, "out.json"), "utf8"))).results;
  return results
    .sort((a, b) => a.promptIdx - b.promptIdx || a.testIdx - b.testIdx)
    .map(({ success, testIdx, response }) => ({ name: `test ${testIdx}`, output: response.output, pass: success }));
}

async function runGate(folder: string): Promise<Outcome[]> {
  const { bundles, left } = await importPromptfoo("config.json", { cwd: folder, out: "gate" });
  if (left.length > 0) throw new Error(`The import left something: ${JSON.stringify(left, null, 2)}`);
  const gate = await openGate({ cwd: join(folder, "gate"), env: { KEY: "unused" } });
  const outcomes: Outcome[] = [];
  try {
    for (const bundle of bundles) {
      const { id } = await gate.evaluate(bundle, { repeats: 1 });
      const { file } = await gate.export(id, { out: "trials.jsonl", role: "candidate" });
      const rows = (await readFile(file, "utf8"))
        .trim()
        .split("\n")
        .map((line) => Ours.parse(JSON.parse(line)));
      outcomes.push(
        ...rows.map(({ id, score, output }) => ({ name: id, output, pass: score === null ? null : score === 1 })),
      );
    }
  } finally {
    await gate.close();
  }
  return outcomes;
}

async function agrees({ name, config, files }: Configuration, server: ChatServer): Promise<boolean> {
  const folder = await mkdtemp(join(tmpdir(), "gate-promptfoo-"));
  try {
    const providers = [{ id: "openai:chat:gpt-4o-mini", config: { apiBaseUrl: server.baseUrl, apiKeyEnvar: "KEY" } }];
    const written = { ...files, "config.json": JSON.stringify({ ...config, providers }) };
    await writeNew(folder, new Map(Object.entries(written)), "the test", "");
    const [theirs, ours] = [await runPromptfoo(folder), await runGate(folder)];
    const differing = ours.filter(
      ({ output, pass }, index) => output !== theirs[index]?.output || pass !== theirs[index].pass,
    );
    const passes = theirs.filter(({ pass }) => pass).length;
    console.log(
      `${name.padEnd(10)} ${ours.length - differing.length} of ${theirs.length} agree (${passes} pass in promptfoo)`,
    );
    for (const one of differing)
      console.log(`  gate: ${JSON.stringify(one)}\n  promptfoo: ${JSON.stringify(theirs[ours.indexOf(one)])}`);
    // Agreement shows little unless both outcomes occur.
    return differing.length === 0 && ours.length === theirs.length && passes > 0 && passes < theirs.length;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

if (isRerun()) {
  const server = await startChatServer((prompt) => prompt);
  const results: boolean[] = [];
  for (const configuration of CONFIGURATIONS) results.push(await agrees(configuration, server));
  server.close();
  process.exit(results.every(Boolean) ? 0 : 1);
}
installPromptfoo();
process.exitCode = rerunOffline();
