import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { packagePath } from "../../registry/package-root.ts";
import { type Gate, openGate } from "../index.ts";

export interface DemoStep {
  /** The command that does the same. Null for something that happens outside gate. */
  command: string | null;
  result: string;
}

export interface Demo {
  steps: DemoStep[];
  /** The project, with the demo's history in it. */
  gate: Gate;
  close(): Promise<void>;
}

/** Runs an example's own script on a throwaway copy. It gets none of the user's environment, and so not their store. */
export async function demo(onStep: (step: DemoStep) => void): Promise<Demo> {
  const folder = mkdtempSync(join(tmpdir(), "gate-demo-"));
  const stops: (() => unknown)[] = [() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 })];
  const close = async (): Promise<void> => {
    for (const stop of stops.splice(0).reverse()) await stop();
  };
  try {
    cpSync(packagePath("fixtures", "account-risk"), folder, {
      recursive: true,
      filter: (path) => !path.endsWith(".gate"),
    });
    const [env, steps]: [Record<string, string>, DemoStep[]] = [{}, []];
    const gate = await openGate({ cwd: folder, env, actor: "lead" });
    stops.push(gate.close);
    const say = (command: string | null, result: string): void => {
      steps.push({ command: command && `gate ${command}`, result });
      for (const step of steps.slice(-1)) onStep(step);
    };
    const script = await import(pathToFileURL(join(folder, "demo.mjs")).href);
    await script.default({ gate, folder, env, say, untilClosed: (stop: () => unknown) => stops.push(stop) });
    return { steps, gate, close };
  } catch (error) {
    await close();
    throw error;
  }
}
