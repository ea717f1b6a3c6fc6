import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../loopback.ts";

const PROGRAM = process.env.GATE_BENCH_LLAMA_SERVER || "llama-server";
const EXTRA = process.env.GATE_BENCH_LLAMA_SERVER_ARGS?.split(" ").filter(Boolean) ?? [];
const SLOT_TOKENS = 1024;

export function llamaServerVersion(): string {
  const { error, stdout, stderr } = spawnSync(PROGRAM, ["--version"], { encoding: "utf8" });
  if (!error) return /version: (.*)/.exec(stdout + stderr)?.[1] ?? "unknown";
  const advice = "Install conda-forge's llama.cpp and set GATE_BENCH_LLAMA_SERVER, or pass --no-promptfoo.";
  throw new Error(`${PROGRAM} could not be run (${error.message}). ${advice}`);
}

/** The prompt tokens that it has evaluated, which shows how well its cache worked. */
export async function promptTokensRead(baseUrl: string): Promise<number> {
  const metrics = await (await fetch(new URL("/metrics", baseUrl))).text();
  return Number(/^llamacpp:prompt_tokens_total (\S+)/m.exec(metrics)?.[1]);
}

/** Runs `work` against a new llama-server, with its prompt cache on. `work` is told how long the server took to start. */
export async function withLlamaServer<T>(
  { weights, threads, slots }: { weights: string; threads: number; slots: number },
  work: (baseUrl: string, startSeconds: number) => Promise<T>,
): Promise<T> {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const settings = { model: weights, port, threads, parallel: slots, "ctx-size": slots * SLOT_TOKENS, "gpu-layers": 0 };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const started = performance.now();
  const server = spawn(PROGRAM, [...args, "--host", "127.0.0.1", "--cache-prompt", "--metrics", ...EXTRA], {
    stdio: "ignore",
  });
  const closed = once(server, "close");
  try {
    while (!(await fetch(`${origin}/health`).catch(() => undefined))?.ok) {
      if (server.exitCode !== null || server.signalCode) throw new Error(`${PROGRAM} ${args.join(" ")} did not start.`);
      await sleep(20);
    }
    return await work(`${origin}/v1`, (performance.now() - started) / 1000);
  } finally {
    server.kill();
    await closed;
  }
}
