// Harms the built command in each way that it must survive. Needs Postgres's server programs, and a POSIX shell.
// disk-postgres mounts a tmpfs, so it also needs Linux, and root or sudo.
// The seed fixes the choices. Where a kill lands also depends on the machine's timing.
// npm run test:faults -- [--kills 200] [--seed 1] [--only kill-sqlite,disk-sqlite]
import { parseArgs } from "node:util";
import * as z from "zod";
import { breakProvider } from "./bad-provider.ts";
import { killWorker } from "./dead-worker.ts";
import { fillPostgresDisk } from "./full-disk-postgres.ts";
import { fillSqliteDisk } from "./full-disk-sqlite.ts";
import { kill, LEAST_KILLS } from "./kills.ts";
import { startPostgres } from "./postgres.ts";
import { restartPostgres } from "./restarts.ts";
import { seeded, type Trouble } from "./trouble.ts";

const { values: flags } = parseArgs({
  options: {
    kills: { type: "string", default: "200" },
    seed: { type: "string", default: "1" },
    only: { type: "string" },
  },
});
const kills = z.coerce.number().int().min(LEAST_KILLS).parse(flags.kills);
const Name = z.enum(["kill-sqlite", "kill-postgres", "restart", "disk-sqlite", "disk-postgres", "provider", "worker"]);
const names = z.array(Name).parse(flags.only?.split(",") ?? Name.options);

const postgres = await startPostgres();
const FAULTS: Record<z.infer<typeof Name>, (trouble: Trouble) => Promise<void>> = {
  "kill-sqlite": (trouble) => kill(trouble, async () => undefined),
  "kill-postgres": (trouble) => kill(trouble, postgres.newDatabase),
  restart: restartPostgres,
  "disk-sqlite": fillSqliteDisk,
  "disk-postgres": fillPostgresDisk,
  provider: breakProvider,
  worker: async (trouble) => killWorker(trouble, await postgres.newDatabase()),
};

async function attempt(name: z.infer<typeof Name>): Promise<void> {
  const [counts, startMs] = [new Map<string, number>(), performance.now()];
  const note = (what: string): void => void counts.set(what, (counts.get(what) ?? 0) + 1);
  let outcome = "survived";
  try {
    await FAULTS[name]({ kills, note, random: seeded(`${flags.seed} ${name}`) });
  } catch (error) {
    console.error(error);
    [outcome, process.exitCode] = ["FAILED", 1];
  }
  console.log(`${name}: ${outcome} (seed ${flags.seed}, ${Math.round((performance.now() - startMs) / 1000)} s)`);
  for (const what of [...counts.keys()].sort()) console.log(`${String(counts.get(what)).padStart(7)}  ${what}`);
}

// Most of them wait more than they compute.
await Promise.all(names.map(attempt)).finally(postgres.stop);
