import { rmSync, watch } from "node:fs";
import { join } from "node:path";
import { liveThrough, type Step, type Strike } from "./lifecycle.ts";
import { inProject, type Project, type Running } from "./project.ts";
import type { Trouble } from "./trouble.ts";

const KILLS_A_STORE = 20;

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
export async function kill({ random, note, kills }: Trouble, newStore: () => Promise<string | undefined>): Promise<void> {
  // How long each command keeps the store open. It is learnt on the way, since it depends on the machine's load.
  const spansMs: Record<Step, number> = { register: 200, evaluate: 600, promote: 300, rollback: 200 };
  let hits = 0;
  const strikeIn =
    (project: Project): Strike =>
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
        hits += 1;
        note("kills");
      }
      return ended;
    };
  for (let round = 0; hits < kills; round++) {
    const goal = Math.min(kills, hits + KILLS_A_STORE);
    const layout = { databaseUrl: await newStore(), stages: round % 2 === 0 ? [] : ["canary"] };
    await inProject(layout, (project) => liveThrough(project, strikeIn(project), () => hits >= goal, note));
  }
}
