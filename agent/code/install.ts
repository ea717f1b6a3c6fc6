import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import * as z from "zod";
import type { Command } from "../../registry/agent-parts.ts";
import type { Code } from "../../registry/code.ts";
import { digestOf } from "../../registry/digest.ts";
import { messageOf, outOfReach } from "../../registry/errors.ts";
import { withUnixLines } from "../../registry/files/text.ts";

const LOCK = "package-lock.json";
const Lock = z.object({ packages: z.object({ "": z.record(z.string(), z.unknown()) }) });

/**
 * Gives a registered copy its own packages. Left alone, it would use the project's: after an upgrade the baseline
 * would run on the candidate's packages, and the two would look alike.
 */
export async function installPackages(
  root: string,
  code: Code,
  cwd: string,
  command: Command | undefined,
): Promise<void> {
  const marker = join(root, "..", "installed");
  if (existsSync(marker)) return;
  if (command) await run(command, cwd);
  else {
    const lock = Object.keys(code).find((path) => path.split("/").at(-1) === LOCK);
    if (!lock || code[lock] === projectLock(dirname(root))) return;
    const folder = dirname(join(root, lock));
    // The lock file records the manifest that it was made from.
    const manifest = Lock.safeParse(JSON.parse(readFileSync(join(root, lock), "utf8"))).data?.packages[""] ?? {};
    if (!existsSync(join(folder, "package.json")))
      writeFileSync(join(folder, "package.json"), JSON.stringify(manifest));
    await run(["npm", "ci", "--no-audit", "--no-fund"], folder);
  }
  writeFileSync(marker, "");
}

/** The digest of the lock file whose packages the copy would find above it. */
function projectLock(folder: string): string | undefined {
  if (existsSync(join(folder, LOCK))) return digestOf(withUnixLines(readFileSync(join(folder, LOCK), "utf8")));
  return dirname(folder) === folder ? undefined : projectLock(dirname(folder));
}

async function run([program, ...args]: Command, cwd: string): Promise<void> {
  const shell = process.platform === "win32" && /^(npm|pnpm|yarn)$/.test(program);
  const child = spawn(program, args, { cwd, shell, stdio: ["ignore", "ignore", "pipe"], windowsHide: true });
  const problem = await Promise.all([text(child.stderr), once(child, "close")]).then(
    ([stderr, [status]]) => (status === 0 ? undefined : stderr.trim().slice(-500)),
    messageOf,
  );
  if (problem === undefined) return;
  throw outOfReach("install_failed", `The bundle's packages could not be installed by ${program}: ${problem}`);
}
