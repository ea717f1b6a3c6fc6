import { expect, test } from "vitest";
import { act, audit, button, sees, signIn, tabTo, withChromium } from "../../../testing/browser.ts";
import { demoProject, inCanary, quizProject, served } from "../../../testing/dashboard.ts";

const visit = withChromium();
const lastEvent = async (gate) => (await gate.log()).events.at(-1);

test("a held action is approved, and runs", async () => {
  const { gate, url } = await demoProject();
  const [{ run }] = (await gate.status()).actions;
  const page = await visit(url);
  await page.getByRole("link", { name: "1 action" }).click();
  await sees(page, "A critical ticket is open.");

  expect(await act(page, "Approve", "The outage is real.")).toBe("Done. Approved escalate.");
  await sees(page, "Nothing waits for a person.");
  expect((await gate.show(run)).trace.steps).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ kind: "approval", decision: "approved", by: "lead", reason: "The outage is real." }),
      expect.objectContaining({ kind: "tool", tool: "escalate", status: "done" }),
    ]),
  );
});

test("a held action is rejected, and never runs", async () => {
  const { gate, url } = await demoProject();
  const [{ run }] = (await gate.status()).actions;
  const page = await visit(`${url}/queue`);

  expect(await act(page, "Reject", "")).toContain("It did not run.");
  expect((await gate.show(run)).trace.steps).not.toContainEqual(
    expect.objectContaining({ tool: "escalate", status: "done" }),
  );
});

test("a canary is watched as traffic arrives, and rolled back by keyboard alone", async () => {
  const { gate, replay } = await inCanary();
  const page = await visit((await served(gate)).url);
  await tabTo(page, page.getByRole("link", { name: "quiz" }));
  await page.keyboard.press("Enter");
  await sees(page, "No request has counted yet.");
  expect(await page.locator("[aria-current=step]").innerText()).toBe("canary at 25%");
  await sees(page, "v1 answers 75% of keys");

  const { served: by } = await replay(60);
  await sees(page, `v2, canary ${by.v2} requests from ${by.v2} keys`);
  for (const name of [/^Errors/, /^Mean latency/, /^Cost a request.*v1, active: \$0\.00192; v2, canary: \$0\.00064/])
    await page.getByRole("img", { name }).locator("circle").first().waitFor();

  await tabTo(page, button(page, "Roll back"));
  await page.keyboard.press("Enter");
  expect(await button(page.getByRole("dialog"), "Roll back").isDisabled()).toBe(true);
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.type("Users are complaining.");
  await tabTo(page, button(page.getByRole("dialog"), "Roll back"));
  await page.keyboard.press("Enter");
  await sees(page.getByRole("dialog"), "v2 is rolled back. v1 serves every request.");
  await page.keyboard.press("Enter");

  await sees(page, "v1 answers 100% of keys");
  await sees(page, "Past evidence: v2 in canary at 25%");
  expect(await lastEvent(gate)).toMatchObject({ type: "rolledBack", version: "v2", reason: "Users are complaining." });
});

test("a button pressed just as a dialog closes opens a dialog of its own, with nothing typed", async () => {
  const { gate } = await inCanary();
  const page = await visit(`${(await served(gate)).url}/agents/quiz`);
  await button(page, "Roll back").click();
  await page.getByLabel("Reason").fill("Never mind.");

  // A browser tells of the closing in a later task, and a key press can come first.
  await button(page, "Promote").evaluate((promote) => {
    document.querySelector("dialog").close();
    promote.click();
    return new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  });
  expect(await page.getByRole("dialog").getByRole("heading").allInnerTexts()).toEqual(["Promote v2 to canary at 50%?"]);
  expect(await page.getByLabel("Reason").inputValue()).toBe("");
});

test("promotion waits for evidence and a sign-off, in the names of the tokens' holders", async () => {
  const { gate, replay, token } = await inCanary({ signOff: true });
  const secret = await token("on-call", "release");
  const page = await visit(`${(await served(gate, { requireTokens: true })).url}/agents/quiz`);
  await signIn(page, secret);
  expect(await act(page, "Promote", "Looks fine.")).toMatch(/^Not yet\. v2 stays in canary at 25%/);

  await replay(400);
  await page.getByRole("link", { name: "Queue 1" }).click();
  await audit(page, "sign-off");
  expect(await act(page, "Sign off", "Checked.")).toContain("on-call signed off");
  await page.getByRole("link", { name: "Agents" }).click();
  await page.getByRole("link", { name: "quiz" }).click();
  await sees(page, "Ready to advance.");
  expect(await act(page, "Promote", "Widen it.")).toContain("v2 is now in canary at 50%");
  expect(await lastEvent(gate)).toMatchObject({ type: "advanced", actor: "on-call", reason: "Widen it." });
});

test("a page that is out of date cannot act, even once it has caught up behind its dialog", async () => {
  const { gate } = await inCanary();
  const page = await visit(`${(await served(gate)).url}/agents/quiz`);
  const said = await act(page, "Roll back", "Too slow.", async () => {
    await gate.register("worse.yaml");
    await sees(page, "quiz has changed since you opened this.");
    await audit(page, "dialog");
  });

  expect(said).toMatch(/out of date.*Nothing was changed/);
  expect((await gate.status()).rollout).toMatchObject({ version: "v2" });
});

test("a viewer's token cannot act, and a revoked one is signed out", async () => {
  const { gate, token, run } = await inCanary();
  const secret = await token("reader", "view");
  const page = await visit(`${(await served(gate, { requireTokens: true })).url}/agents/quiz`);
  await signIn(page, "gate_wrong");
  await sees(page, "That token is not known here.");
  await audit(page, "sign-in");
  await signIn(page, secret);
  await sees(page, "reader (view only)");
  await page.reload();
  for (const name of ["Roll back", "Promote"]) expect(await button(page, name).isDisabled()).toBe(true);

  // The gateway is what refuses: a page that believed itself allowed gets no further.
  await page.route("**/v1/agents", async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: (await response.text()).replace('"view"', '"release"') });
  });
  expect(await act(page, "Roll back", "Trying.")).toBe("Refused. This needs a token with the role release.");
  await page.unrouteAll({ behavior: "wait" });
  expect((await gate.status()).rollout).toMatchObject({ version: "v2" });

  await run("token", "revoke", "reader");
  await sees(page, "Your token is no longer accepted.");
  expect(await page.getByText("canary").count()).toBe(0);
});

test("a bundle that passed is promoted from its verdict, and the active one is rolled back", async () => {
  const { gate } = await quizProject();
  await gate.adopt("old.yaml");
  await gate.evaluate("new.yaml");
  const page = await visit(`${(await served(gate)).url}/agents/quiz`);
  await page.getByRole("link", { name: "Verdict on v2" }).click();
  await sees(page, "no_regression");
  expect(await act(page, "Promote v2", "Cheaper.")).toContain("v2 is now active");

  await page.goBack();
  expect(await act(page, "Roll back", "Changed my mind.")).toContain("v1 is active again");
  await page.getByRole("link", { name: "See the verdict" }).click();
  await sees(page, "v2 has been rolled back.");
});

test("an override shows on every page of its agent", async () => {
  const { gate } = await inCanary();
  await gate.rollback();
  await gate.promote("worse.yaml", { override: true, reason: "The provider is down." });
  const { id } = await gate.evaluate("old.yaml", { baseline: "v1" });
  const page = await visit((await served(gate)).url);
  for (const path of [
    "/",
    ...["", "/diff", "/models", "/bundles/v1", `/verdicts/${id.slice(7, 19)}`].map((end) => `/agents/quiz${end}`),
  ]) {
    await page.goto(path);
    await sees(page, "v3 is live without evidence, by tester: The provider is down.");
  }
});

test("a stage that was left on time alone is shown as unproven, and stays so once active", async () => {
  const { gate, env, run } = await inCanary({ advanceOn: "time", signOff: true });
  const page = await visit((await served(gate)).url);
  env.GATE_ACTOR = "second";
  for (const shown of ["v2 answers 50%", "0 rolling out"]) {
    await run("approve", "v2");
    await gate.promote("v2");
    await sees(page, shown);
    await sees(page, "Unproven. v2 left a stage on time");
  }
  await page.getByRole("link", { name: "quiz" }).click();
  await sees(page, "v2 is being watched");
  await audit(page, "unproven");
});

test("a page that has lost its gateway says so", async () => {
  const { gate } = await inCanary();
  const server = await served(gate);
  const page = await visit(server.url);
  await sees(page, "v2 answers 25%");
  await server.close();
  await sees(page, "This page is out of date. The gateway did not answer.");
  await audit(page, "offline");
});
