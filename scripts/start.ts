// Runs the main job on a copy of the support example: block a bad change, release a good one, and take it back.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { packagePath } from "../registry/package-root.ts";

const STEPS: [args: string[], exit: number][] = [
  [["adopt", "bundle.yaml"], 0],
  [["evaluate", "candidate.yaml"], 1],
  [["promote", "v2"], 1],
  [["evaluate", "bundles/reworded.yaml"], 0],
  [["promote", "v3"], 0],
  [["rollback", "--reason", "drill"], 0],
  [["log"], 0],
];

const cwd = mkdtempSync(join(tmpdir(), "gate-example-"));
try {
  cpSync(packagePath("fixtures", "support"), cwd, { recursive: true, filter: (path) => !path.endsWith(".gate") });
  for (const [args, exit] of STEPS) {
    console.log(`\n$ gate ${args.join(" ")}`);
    const env = { ...process.env, GATE_DATABASE_URL: "" };
    const { status } = spawnSync(process.execPath, [packagePath("dist", "cli.js"), ...args], {
      cwd,
      env,
      stdio: "inherit",
    });
    if (status !== exit) throw new Error(`gate ${args[0]} exited with ${status}, not ${exit}`);
  }
} finally {
  rmSync(cwd, { recursive: true, force: true });
}
