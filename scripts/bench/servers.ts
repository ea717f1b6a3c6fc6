import { spawn } from "node:child_process";
import { once } from "node:events";
import * as z from "zod";
import { compileScript } from "./measure.ts";

export interface Server {
  url: string;
  cpuMicros(): Promise<number>;
  stop(): Promise<void>;
}

/** Starts a Node process that prints its address on stderr, or whatever else `ready` finds. `cwd` is a scratch folder. */
export async function startServer(
  args: string[],
  cwd: string,
  env: Record<string, string> = {},
  ready = /at (http:\S+)\n/,
): Promise<Server> {
  const preload = ["--require", compileScript("cpu-time", cwd, "cjs")];
  const child = spawn(process.execPath, [...preload, ...args], {
    cwd,
    env,
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  const closed = once(child, "close");
  let said = "";
  const url = await new Promise<string>((resolve, reject) => {
    child.stderr?.on("data", (chunk: Buffer) => {
      said += chunk;
      const found = ready.exec(said)?.[1];
      if (found) resolve(found);
    });
    closed.then(() => reject(new Error(`${args[0]} did not start:\n${said}`)), reject);
  });
  return {
    url,
    async cpuMicros() {
      child.send("cpu");
      return z.number().parse((await once(child, "message"))[0]);
    },
    async stop() {
      child.kill();
      await closed;
    },
  };
}
