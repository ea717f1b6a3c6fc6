import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import type { Environment, Secrets } from "../../models/secrets.ts";
import type { Command } from "../../registry/agent-parts.ts";
import type { Code } from "../../registry/code.ts";
import { digestOf } from "../../registry/digest.ts";
import { messageOf, outOfReach } from "../../registry/errors.ts";
import { withUnixLines } from "../../registry/files/text.ts";
import { jsonIn } from "../../registry/json.ts";

export interface Installer {
  /** The default is `npm ci`, if the code has a lock file. */
  command: Command | undefined;
  cwd: string;
  env: Environment;
  secrets: Secrets;
}

const CLAIM_MS = 20_000;
const LOCK = "package-lock.json";
const Lock = z.object({ packages: z.object({ "": z.record(z.string(), z.unknown()) }) });

/**
 * Gives a registered copy its own packages. Left alone, it would use the project's: after an upgrade the baseline
 * would run on the candidate's packages, and the two would look alike.
 */
export async function installPackages(root: string, code: Code, installer: Installer): Promise<void> {
  const marker = join(root, "..", "installed");
  if (existsSync(marker)) return;
  const lock = Object.keys(code).find((path) => path.split("/").at(-1) === LOCK);
  if (!installer.command && (!lock || code[lock] === projectLock(dirname(root)))) return;
  await alone(join(root, "..", "installing"), async () => {
    if (existsSync(marker)) return;
    if (installer.command) await run(installer.command, installer);
    else if (lock) {
      const cwd = dirname(join(root, lock));
      // The lock file records the manifest that it was made from.
      const manifest = Lock.safeParse(jsonIn(readFileSync(join(root, lock), "utf8"))).data?.packages[""] ?? {};
      if (!existsSync(join(cwd, "package.json"))) writeFileSync(join(cwd, "package.json"), JSON.stringify(manifest));
      await run(["npm", "ci", "--no-audit", "--no-fund"], { ...installer, cwd });
    }
    writeFileSync(marker, "");
  });
}

/** Bundles with the same code share a copy, in one process or several. A claim that is not renewed lapses. */
async function alone(claim: string, work: () => Promise<void>): Promise<void> {
  while (mkdirSync(claim, { recursive: true }) === undefined) {
    const renewedMs = statSync(claim, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - renewedMs > CLAIM_MS) rmSync(claim, { recursive: true, force: true });
    else await sleep(100);
  }
  const renewal = setInterval(() => existsSync(claim) && utimesSync(claim, new Date(), new Date()), CLAIM_MS / 10);
  try {
    await work();
  } finally {
    clearInterval(renewal);
    rmSync(claim, { recursive: true, force: true });
  }
}

/** The digest of the lock file whose packages the copy would find above it. */
function projectLock(folder: string): string | undefined {
  if (existsSync(join(folder, LOCK))) return digestOf(withUnixLines(readFileSync(join(folder, LOCK), "utf8")));
  return dirname(folder) === folder ? undefined : projectLock(dirname(folder));
}

async function run([program, ...args]: Command, { cwd, env, secrets }: Installer): Promise<void> {
  const shell = process.platform === "win32" && /^(npm|pnpm|yarn)$/.test(program);
  const child = spawn(program, args, { cwd, env, shell, stdio: ["ignore", "ignore", "pipe"], windowsHide: true });
  const problem = await Promise.all([text(child.stderr), once(child, "close")]).then(
    ([stderr, [status]]) => (status === 0 ? undefined : secrets.scrubError(stderr).trim().slice(-500)),
    messageOf,
  );
  if (problem === undefined) return;
  throw outOfReach("install_failed", `The bundle's packages could not be installed by ${program}: ${problem}`);
}
