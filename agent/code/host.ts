// The program that runs a bundle's modules, in a process of their own, over the same JSON lines as a command agent.

import { createInterface } from "node:readline";
import { messageOf } from "../../registry/errors.ts";
import { type ExportName, loadExports } from "./exports.ts";

interface Call extends ExportName {
  id: number;
  args: unknown[];
}

const write = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
const send = (message: unknown): boolean => write(`\n${JSON.stringify(message)}\n`);

// If gate is killed it cannot stop this process group, so the group stops itself, even in the middle of a call.
process.stdin.on("end", () => (process.platform === "win32" ? process.exit(0) : process.kill(-process.pid, "SIGKILL")));

const [entry = "", needed = "[]"] = process.argv.slice(2);
try {
  const find = await loadExports(entry);
  for (const name of JSON.parse(needed)) find(name);
  send({ ready: true });
  for await (const line of createInterface({ input: process.stdin })) {
    const call: Call = JSON.parse(line);
    try {
      send({ id: call.id, value: await find(call)(...call.args) });
    } catch (error) {
      send({ id: call.id, error: messageOf(error) });
    }
  }
} catch (error) {
  process.stderr.write(messageOf(error), () => process.exit(1));
}
