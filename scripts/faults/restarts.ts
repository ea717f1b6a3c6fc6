import assert from "node:assert/strict";
import { rmSync, watch } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { liveThrough, type Note, type Strike } from "./lifecycle.ts";
import { startPostgres } from "./postgres.ts";
import { inProject, type Project, type Running, until } from "./project.ts";
import { HEALTHY } from "./provider.ts";
import type { Trouble } from "./trouble.ts";

const Served = z.object({ version: z.string(), output: z.literal("yes") });

/** Restarts a server of its own, cleanly and by a crash in turn, under each command and a gateway with traffic. */
export async function restartPostgres({ random, note, kills }: Trouble): Promise<void> {
  const postgres = await startPostgres();
  await inProject({ databaseUrl: await postgres.newDatabase() }, async (project) => {
    let restarts = 0;
    let traffic: Traffic | undefined;
    const strike: Strike = async (step, args) => {
      traffic ??= await startTraffic(project, note);
      await traffic.servesActive();
      // Slow enough for the restart to fall inside the evaluation.
      project.provider.handle = ({ answer }) => void setTimeout(answer, 150);
      let running: Running | undefined;
      await new Promise<void>((opened) => {
        running = startWatched(project, args, opened);
      });
      await sleep(random() * (step === "evaluate" ? 1000 : 150));
      await postgres.restart(restarts++ % 2 === 0 ? "fast" : "immediate");
      note("restarts");
      const ended = await running?.done;
      project.provider.handle = HEALTHY;
      assert(ended && ended.exit !== null, `gate ${step} hung`);
      return ended;
    };
    try {
      await liveThrough(project, strike, () => restarts >= Math.max(4, kills / 18), note);
      await traffic?.servesActive();
    } finally {
      await traffic?.stop();
    }
  }).finally(postgres.stop);
}

/** Starts a command, and calls back as it opens the store: the moment at which it writes .gate/.gitignore anew. */
function startWatched(project: Project, args: string[], onOpen: () => void): Running {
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

interface Traffic {
  /** Waits until the gateway answers from the bundle that the ledger says is active. */
  servesActive(): Promise<void>;
  stop(): Promise<void>;
}

async function startTraffic(project: Project, note: Note): Promise<Traffic> {
  const gateway = project.start(["serve", "--port", "0"]);
  const url = (await gateway.says(/http:\S+\n/)).trim();
  let [isOn, serving]: [boolean, string | undefined] = [true, undefined];
  const send = async (): Promise<void> => {
    for (let n = 0; isOn; n++) {
      const body = JSON.stringify({ input: { question: "0" }, key: `user-${n}` });
      const reply = await fetch(`${url}/v1/agents/quiz/runs`, { method: "POST", body }).then(
        (response) => response.json(),
        () => undefined,
      );
      serving = Served.safeParse(reply).data?.version;
      note(serving ? "gateway requests served" : "gateway requests failed");
      await sleep(50);
    }
  };
  const senders = [send(), send()];
  return {
    async servesActive() {
      const { active } = await project.open((gate) => gate.status());
      serving = undefined;
      await until(`the gateway to serve ${active?.version}`, () => {
        assert.equal(gateway.child.exitCode, null, "the gateway ended");
        return serving === active?.version;
      });
    },
    async stop() {
      isOn = false;
      await Promise.all(senders);
    },
  };
}
