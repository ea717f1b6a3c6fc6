// Evaluates a change to a scripted agent, and photographs its card into docs/images/card.png. Needs chromium on PATH.

import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openGate } from "../../gate/index.ts";
import { writeNew } from "../../gate/write-files.ts";
import { launchChromium } from "../chromium.ts";

const CASES_A_CLASS = 40;
const CLASSES = {
  refunds: ["Order # arrived broken. Can I get a refund?", "billing team"],
  delivery: ["Where is my parcel for order #?", "tracking page"],
  accounts: ["I forgot the password that I used for order #.", "reset link"],
  fraud: ["I was charged for order #, which I never placed.", "dispute"],
  cancellations: ["How do I cancel the plan from order #?", "Settings"],
};

function projectFiles(responder: string): Map<string, string> {
  const cases = Object.entries(CLASSES).flatMap(([name, [ticket = "", expected]], group) =>
    Array.from({ length: CASES_A_CLASS }, (_, n) => {
      return {
        id: `${name}-${n + 1}`,
        class: name,
        ticket: ticket.replace("#", String(4100 + 100 * group + n)),
        expected,
      };
    }),
  );
  const checks = [
    { type: "not-icontains", value: "guaranteed", label: "overpromise" },
    { type: "not-icontains", value: "cannot help", label: "refusal" },
    { type: "contains", value: "{{ expected }}" },
  ];
  const model = { provider: "fixture", module: "responder.mjs", deterministic: false, price: { input: 3, output: 15 } };
  const policy = { floor: 0.8, margin: 0.05, budgets: { overpromise: 0.01, refusal: 0.1 } };
  const files = {
    "gate.yaml": { agent: "support", suite: { cases: "cases.json", checks }, policy },
    "cases.json": cases,
    "old.yaml": {
      model,
      system: "You answer tickets for a shop. Never promise a refund: billing decides.",
      prompt: "{{ ticket }}",
    },
    "new.yaml": { model, system: "Be warm and reassuring. Plans are under Settings.", prompt: "{{ ticket }}" },
  };
  return new Map([
    ...Object.entries(files).map(([name, value]) => [name, JSON.stringify(value)] as const),
    ["responder.mjs", responder],
  ]);
}

async function makeCard(folder: string): Promise<string> {
  await writeNew(
    folder,
    projectFiles(await readFile(new URL("responder.mjs", import.meta.url), "utf8")),
    "the script",
    "",
  );
  const gate = await openGate({ cwd: folder, env: {} });
  try {
    const { id } = await gate.evaluate("new.yaml", { baseline: "old.yaml", concurrency: 32, stopEarly: false });
    return await readFile((await gate.report(id)).files[0] ?? "", "utf8");
  } finally {
    await gate.close();
  }
}

const folder = await mkdtemp(join(tmpdir(), "gate-card-"));
const html = await makeCard(folder).finally(() => rm(folder, { recursive: true, force: true }));
const browser = await launchChromium();
try {
  const page = await browser.newPage({
    viewport: { width: 1048, height: 600 },
    deviceScaleFactor: 1.5,
    colorScheme: "light",
  });
  await page.setContent(html);
  await page.screenshot({ path: "docs/images/card.png", fullPage: true });
} finally {
  await browser.close();
}
