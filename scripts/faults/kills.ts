import { rmSync, watch } from "node:fs";
import { join } from "node:path";
import { liveThrough, type Step, type Strike } from "./lifecycle.ts";
import { inProject, type Project, type Running } from "./project.ts";
import type { Trouble } from "./trouble.ts";

const KILLS_A_STORE = 20;
const LANES = 3;

/** Starts a command, and calls back as it opens the store: the moment at which it writes .gate/.gitignore anew. */
export function startWatched(project: Project, args: string[], onOpen: () => void): Running {
  const state = join(project.folder, ".gate");
  rmSync(join(state, ".gitignore"), { force: true });
  const watcher = watch(state, (_change, name) => {
    if (name !== ".gitignore") return;
    watcher.close();
    onOpen();
  });
  const running = project.start(args);
  return { ...running, done: running.done.finally(() => watcher.close()) };
}

/** `kill -9`, until that many have hit a running command. */
export async function kill(
  { random, note, kills }: Trouble,
  newStore: () => Promise<string | undefined>,
): Promise<void> {
  // How long each command keeps the store open. It is learnt on the way, since it depends on the machine's load.
  const spansMs: Record<Step, number> = { register: 200, evaluate: 600, promote: 300, rollback: 200 };
  const strikeIn =
    (project: Project, score: { hits: number }): Strike =>
    async (step, args) => {
      let [timer, openedMs]: [NodeJS.Timeout | undefined, number] = [undefined, performance.now()];
      // The writes come late, after the command's code has loaded, so late moments are likelier.
      const delayMs = spansMs[step] * Math.sqrt(random());
      const { child, done } = startWatched(project, args, () => {
        openedMs = performance.now();
        timer = setTimeout(() => child.kill("SIGKILL"), delayMs);
      });
      const ended = await done;
      clearTimeout(timer);
      spansMs[step] = ended.exit === null ? spansMs[step] * 1.08 : performance.now() - openedMs;
      if (ended.exit === null) {
        score.hits += 1;
        note("kills");
      }
      return ended;
    };
  let [rounds, planned] = [0, 0];
  const lane = async (): Promise<void> => {
    while (planned < kills) {
      const goal = Math.min(KILLS_A_STORE, kills - planned);
      planned += goal;
      const stages = rounds++ % 2 === 0 ? [] : ["canary"];
      const score = { hits: 0 };
      await inProject({ stages, databaseUrl: await newStore() }, (project) =>
        liveThrough(project, strikeIn(project, score), () => score.hits >= goal, note),
      );
    }
  };
  for (const ended of await Promise.allSettled(Array.from({ length: LANES }, lane)))
    if (ended.status === "rejected") throw ended.reason;
}
