import { onTestFinished } from "vitest";
import { demo } from "../gate/operations/demo.ts";
import { createToken } from "../gate/server/tokens.ts";
import { openWorkspace } from "../gate/workspace.ts";
import { asking, open, questions, quiz } from "./library.ts";

export const MARKUP = `<script>window.ran = true</script><img src=x onerror="window.ran = true">`;
export const CANARY = { steps: [25, 50], margin: 0.3, minSeconds: 0, settleSeconds: 0 };

/** The system prompt picks the behaviour. `worse` loses q0 to q3, gains q4, and passes q5 on every other run. */
const RESPONDER = `
let runs = 0;
export default function respond({ question }, { system }) {
  const n = Number(question.slice(1));
  const reply = (output) => ({ output, usage: { inputTokens: 400, outputTokens: 60 } });
  if (system.startsWith("worse")) {
    if (n === 0) return reply(${JSON.stringify(`The answer is ${MARKUP}`)});
    return reply(n < 4 || (n === 5 && runs++ % 2) ? "The answer is no, sorry." : "The answer is yes, gladly.");
  }
  return reply(n === 4 ? "The answer is no, sorry." : "The answer is yes, gladly.");
}`;

function bundle(system, price) {
  const model = { provider: "fixture", module: "responder.mjs", deterministic: !system.startsWith("worse") };
  return asking({ ...model, price: { input: price, output: 4 * price } }, { system });
}

export async function served(gate, options = {}) {
  const server = await gate.serve({ port: 0, ...options });
  onTestFinished(() => server.close());
  return server;
}

/** A project with three bundles, of which none is registered yet. */
export async function quizProject(config = {}) {
  const project = quiz(
    0,
    {
      "cases.jsonl": questions(30, (n) => ({ class: ["billing", "refunds", "shipping"][n % 3] })),
      "responder.mjs": RESPONDER,
      "old.yaml": bundle("Answer the question.\nBe brief.\n", 3),
      "new.yaml": bundle("Answer the question.\nBe kind.\n", 1),
      "worse.yaml": bundle("worse\n", 0.2),
    },
    { checks: [{ type: "contains", value: "yes", label: "wrong-answer" }], ...config },
  );
  const gate = await open(project);
  let users = 0;
  return {
    ...project,
    gate,
    replay(requests) {
      project.write({
        "traffic.jsonl": Array.from({ length: requests }, () => ({ question: "q9", key: `user-${users++}` })),
      });
      return gate.replay("traffic.jsonl");
    },
    async token(name, role) {
      const workspace = await openWorkspace({ cwd: project.folder, env: {} });
      const { token } = await createToken(workspace, name, [role]);
      await workspace.store.close();
      return token;
    },
  };
}

/** v1 is active, and v2 is a canary at 25%. */
export async function inCanary(keys = {}) {
  const project = await quizProject({ stages: [{ canary: { ...CANARY, ...keys } }] });
  await project.gate.adopt("old.yaml");
  await project.gate.evaluate("new.yaml");
  await project.gate.promote("v2");
  return project;
}

/** What `gate demo` leaves: v2 blocked, v3 rolled back, and an escalation that is held. */
export async function demoProject() {
  const { gate, close } = await demo(() => {});
  onTestFinished(close);
  return { gate, ...(await served(gate)) };
}

/** The address that a command which serves has printed. */
export function dashboardOf({ child, done }) {
  return new Promise((resolve, reject) => {
    let said = "";
    child.stderr.on("data", (chunk) => {
      said += chunk;
      const url = /dashboard is at (\S+)\n/.exec(said)?.[1];
      if (url) resolve(url);
    });
    done.then(({ stderr }) => reject(new Error(stderr)));
  });
}
