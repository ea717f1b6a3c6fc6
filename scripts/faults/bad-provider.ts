import assert from "node:assert/strict";
import { assertSound } from "./lifecycle.ts";
import { inProject } from "./project.ts";
import { type Call, HEALTHY } from "./provider.ts";
import type { Trouble } from "./trouble.ts";

const JSON_TYPE = { "content-type": "application/json" };
const FAULTS: Record<string, (response: Call["response"]) => unknown> = {
  resets: (response) => response.socket?.resetAndDestroy(),
  stalls: () => {},
  "returns bytes that are not JSON": (response) => response.writeHead(200, JSON_TYPE).end(Buffer.alloc(999, 0xfe)),
  "resets in mid-reply": (response) => response.writeHead(200, JSON_TYPE).write('{"choi', () => response.destroy()),
  "stalls in mid-reply": (response) => response.writeHead(200, JSON_TYPE).write('{"choi'),
  "returns no choices": (response) => response.writeHead(200, JSON_TYPE).end('{"choices": []}'),
  "returns a web page": (response) => response.writeHead(200, { "content-type": "text/html" }).end("<p>yes</p>"),
};

/** The calls whose loss would most flatter a bad candidate. */
const VICTIMS: Record<string, (call: Call) => boolean> = {
  "the wrong answers": ({ isWrong }) => isWrong,
  "the baseline": ({ model }) => model === "base",
  everything: () => true,
};

export async function breakProvider({ note, kills }: Trouble): Promise<void> {
  for (const [fault, misbehave] of Object.entries(FAULTS).slice(0, Math.max(3, kills / 10))) {
    // Only where it is needed, since a busy machine can reach it too.
    const limits = fault.startsWith("stalls") ? { timeoutMs: 4000 } : {};
    const runs = Object.entries(VICTIMS).map(([victim, isHit]) =>
      inProject({}, async ({ open, bundle, provider, start }) => {
        const [bad, good] = [bundle("bad", { limits }), bundle("good")];
        await open((gate) => gate.adopt(bundle("base", { limits })));
        provider.handle = (call) => void (isHit(call) ? misbehave(call.response) : call.answer());
        const { exit, stdout } = await start(["evaluate", bad, "--concurrency", "80"]).done;
        assert(exit && !stdout.includes('"internal"'), `A provider ${fault} for ${victim}: exit ${exit}, ${stdout}`);
        provider.handle = HEALTHY;
        await open(async (gate) => {
          assert.equal((await gate.promote(bad)).active?.version, "v1");
          assert.equal((await gate.evaluate(bad)).verdict, "block", `after a provider ${fault} for ${victim}`);
          assert.equal((await gate.evaluate(good)).verdict, "pass", `after a provider ${fault} for ${victim}`);
          await assertSound(gate);
        });
        note(`it ${fault}, for ${victim}: exit ${exit}`);
      }),
    );
    for (const run of await Promise.allSettled(runs)) if (run.status === "rejected") throw run.reason;
  }
}
