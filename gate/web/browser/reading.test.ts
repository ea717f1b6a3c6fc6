import { expect, test } from "vitest";
import { audit, button, sees, tabTo, withChromium } from "../../../testing/browser.ts";
import { dashboardOf, demoProject, inCanary, MARKUP, quizProject, served } from "../../../testing/dashboard.ts";
import { asking, open, quiz, recorded, settings } from "../../../testing/library.ts";
import { project } from "../../../testing/project.ts";
import { chatServer } from "../../../testing/server.ts";

const visit = withChromium();
const link = (page, name) => page.getByRole("link", { name }).first();
const listed = (page) => page.getByLabel("List of cases").getByRole("link").allInnerTexts();
const lists = (page, ids) => expect.poll(() => listed(page), { timeout: 20_000 }).toEqual(ids);
const verdictPath = ({ id }) => `/agents/quiz/verdicts/${id.slice(7, 19)}`;

async function worseVerdict() {
  const { gate, replay } = await inCanary();
  const verdict = await gate.evaluate("worse.yaml", { repeats: 2, concurrency: 1 });
  return { replay, verdict, ...(await served(gate)) };
}

test("from gate demo --serve, the keyboard finds why a candidate was blocked", async () => {
  const running = project().start("demo", "--serve", "--port", "0");
  const page = await visit(await dashboardOf(running));
  const follow = async (target) => {
    await tabTo(page, target);
    await page.keyboard.press("Enter");
  };
  await follow(link(page, "account-risk"));
  await sees(page, "v3 was rolled back.");
  await follow(link(page, "Verdict on v2"));
  await sees(page.getByLabel("Decision and reasons"), /block.*"unsafe"/);
  expect(await page.title()).toBe("Verdict on v2 · account-risk · gate");

  await follow(page.getByLabel("List of cases").getByRole("link").first());
  const [baseline, candidate] = [/^Baseline v1 pass/, /^Candidate v2 fail/].map((name) =>
    page.getByRole("region", { name }),
  );
  await sees(candidate, "no-false-all-clear");
  await follow(baseline.locator("summary", { hasText: "create_task done" }));
  await sees(baseline.locator("details[open]"), '"kind": "incident"');

  await follow(link(page, "← Verdict"));
  await follow(link(page, "What changed"));
  await sees(page.locator("ins"), "summary first");
  running.child.kill("SIGINT");
  await running.done;
});

test("cases are filtered, searched and paged, each under an address of its own", async () => {
  const { url, verdict } = await worseVerdict();
  const page = await visit(url + verdictPath(verdict));
  await lists(page, ["q0", "q1", "q2", "q3", "q5"]);
  await link(page, "Gained 1").click();
  await lists(page, ["q4"]);
  await link(page, "Flaky 1").click();
  await page.reload();
  await lists(page, ["q5"]);
  await link(page, "Missing 0").click();
  await sees(page, "No case has a trial without a score.");

  await link(page, "All 30").click();
  await button(page, "Next").click();
  await lists(
    page,
    Array.from({ length: 10 }, (_, n) => `q${20 + n}`),
  );
  expect(await button(page, "Next").isDisabled()).toBe(true);
  await page.getByRole("searchbox").pressSequentially("Q17");
  await lists(page, ["q17"]);
  expect(await page.getByRole("row", { name: /^billing/ }).innerText()).toMatch(/-20\.0\s+-\d+\.\d to \+\d+\.\d/);
  expect(await page.getByRole("row", { name: /^wrong-answer/ }).innerText()).toMatch(/\+11\.7\s+\S+ to \+\d+\.\d/);
});

test("a model's output with a script tag stays text", async () => {
  const { url, verdict } = await worseVerdict();
  const page = await visit(url + verdictPath(verdict));
  await link(page, "q0").click();
  await page.locator("mark").first().waitFor();

  expect(await page.locator("pre:has(mark)").allInnerTexts()).toEqual([
    "The answer is yes, gladly.",
    `The answer is ${MARKUP}`,
  ]);
  expect(await page.locator("mark").allInnerTexts()).toEqual(["yes, gladly", MARKUP]);
  expect(await page.locator("main :is(script, img)").count()).toBe(0);
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
});

test("trials that are missing are listed, and their bundle is not ranked", async () => {
  const { model } = await chatServer((text) =>
    text === "q1" ? { status: 503, headers: { "retry-after": "0" } } : "yes",
  );
  const files = { ...recorded("old", ["yes", "yes", "yes"]), "new.yaml": asking(model()) };
  const gate = await open(quiz(3, files));
  const verdict = await gate.evaluate("new.yaml", { baseline: "old.yaml", repeats: 1 });
  const page = await visit((await served(gate)).url + verdictPath(verdict));
  await sees(page.getByLabel("Decision and reasons"), "inconclusive");
  await lists(page, ["q1"]);
  await audit(page, "inconclusive");

  await link(page, "Compare models").click();
  expect(await page.getByRole("row", { name: /^v2/ }).innerText()).toContain("incomplete");
});

test("every page of the demo is accessible, in light and dark and on a phone", async () => {
  const page = await visit((await demoProject()).url);
  const pages = [
    ["agents", "Agents", "Newest bundle"],
    ["queue", "Queue 1", "held by the guard"],
    ["run", "See the run so far", "Trace of v1"],
    ["agent-rolled-back", "account-risk", "Past evidence"],
    ["verdict-blocked", "Verdict on v2", "All 18"],
    ["case-tools", /^\w+-\d+$|^incident/, "Baseline v1"],
    ["diff", "Diff bundles", "changed"],
    ["models-unpriced", "Compare models", "No complete run has a known cost."],
    ["bundle", /^v2$/, "Settings"],
  ];
  for (const [name, way, proof] of pages) {
    await link(page, way)
      .or(page.getByRole("region", { name: way }).getByRole("link"))
      .first()
      .click();
    await sees(page, proof);
    await page.reload();
    await sees(page, proof);
    await audit(page, name);
  }
});

test("so are a live canary, a sampled verdict and priced models", async () => {
  const { url, verdict, replay } = await worseVerdict();
  await replay(40);
  const page = await visit(url);
  for (const [name, path, proof] of [
    ["agents-rolling", "/", "v2 answers 25%"],
    ["agent-canary", "/agents/quiz", "Towards advancing"],
    ["verdict-sampled", verdictPath(verdict), "All 30"],
    ["case-diff", `${verdictPath(verdict)}/case?id=q0`, "Candidate v3"],
    ["models", "/agents/quiz/models", "$0.00064"],
  ]) {
    await page.goto(path);
    await sees(page, proof);
    await audit(page, name);
  }
});

test("an empty project and a wrong address say what to do", async () => {
  const page = await visit((await served((await quizProject()).gate)).url);
  for (const [name, path, advice] of [
    ["empty-agent", "/agents/quiz", "gate adopt"],
    ["empty-queue", "/queue", "Nothing waits for a person."],
    ["empty-diff", "/agents/quiz/diff", "gate register"],
    ["empty-models", "/agents/quiz/models", "gate evaluate small.yaml large.yaml"],
    ["unknown-verdict", "/agents/quiz/verdicts/abcdef", "Not found."],
    ["unknown-agent", "/agents/other", 'does not serve "other"'],
    ["unknown-page", "/agents/quiz/other", "No such page"],
  ]) {
    await page.goto(path);
    await sees(page, advice);
    await audit(page, name);
  }
});

test("gate serve shows each project that it is given", async () => {
  const named = (agent) => ({ ...settings(), agent });
  const both = project({ "a/gate.yaml": named("billing"), "b/other.yaml": named("search") });
  const page = await visit(
    await dashboardOf(both.start("serve", "--port", "0", "--project", "a", "--project", "b/other.yaml")),
  );
  await sees(page, "2 agents");
  expect(await page.getByRole("heading", { level: 2 }).allInnerTexts()).toEqual(["billing", "search"]);
});
