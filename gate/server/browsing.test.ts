import { expect, onTestFinished, test } from "vitest";
import { open, quiz, recorded, settings } from "../../testing/library.ts";
import { project } from "../../testing/project.ts";

async function serving(options = {}) {
  const quizzed = quiz(3, {
    ...recorded("old", ["yes", "yes", "no"]),
    ...recorded("worse", ["no", "no", "no"]),
    ...recorded("better", ["yes", "yes", "yes"]),
  });
  const gate = await open(quizzed);
  await gate.adopt("old.yaml");
  const { id } = await gate.evaluate("worse.yaml");
  if (options.requireTokens) await quizzed.run("token", "create", "reader", "--role", "view");
  const { url, close } = await gate.serve({ port: 0, ...options });
  onTestFinished(close);
  const get = async (path) => {
    const response = await fetch(`${url}/v1/agents/quiz${path}`);
    return { status: response.status, ...(await response.json()) };
  };
  return { ...quizzed, gate, url, get, verdict: `/verdicts/${id}` };
}

test("the page's files need no token and allow nothing from outside, and its data needs one", async () => {
  const { url, get, verdict } = await serving({ requireTokens: true });
  const page = await fetch(`${url}/agents/quiz${verdict}`);
  expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
  const files = (await page.text()).match(/(?<=(src|href)=")[^"]+/g);
  expect(await Promise.all(files.map(async (file) => (await fetch(url + file)).status))).toEqual([200, 200, 200]);
  for (const name of ["none.js", "..%2F..%2Fcli.js"]) expect((await fetch(`${url}/assets/${name}`)).status).toBe(404);

  for (const path of ["/timeline", "/standings", "/evidence/1", `${verdict}/cases`, `${verdict}/breakdown`])
    expect((await get(path)).status, path).toBe(401);
});

test("a verdict's cases come in pages, and a mistake is refused", async () => {
  const { get, verdict } = await serving();
  expect(await get(`${verdict}/cases?filter=lost&limit=1`)).toMatchObject({ cases: [{ id: "q0" }], hasMore: true });
  expect(await get(`${verdict}/cases?filter=lost&offset=1`)).toMatchObject({ cases: [{ id: "q1" }], hasMore: false });
  for (const query of ["filter=worst", "limit=0", "offset=-1"])
    expect((await get(`${verdict}/cases?${query}`)).status, query).toBe(400);
  for (const path of ["/verdicts/abcdef/cases", "/evidence/1"]) expect((await get(path)).status, path).toBe(404);
});

test("only verdicts on one suite and baseline are set side by side", async () => {
  const { gate, get, write } = await serving();
  await gate.evaluate("better.yaml");
  await gate.evaluate("better.yaml", { baseline: "worse.yaml" });
  write({ "cases.jsonl": [{ id: "q0", question: "q0", expected: "no" }] });
  await gate.evaluate("worse.yaml");

  const { fields, rows } = await get("/standings");
  expect(fields.map(({ baseline, candidates }) => `${baseline} ${candidates}`)).toEqual(["v1 1", "v2 1", "v1 2"]);
  expect(rows.map(({ version, verdict }) => `${version} ${verdict?.decision}`)).toEqual([
    "v3 pass",
    "v1 undefined",
    "v2 block",
  ]);
  expect(rows[0].unbeaten).toBe(true);
});

test("of very many candidates, those that were evaluated last are set side by side", async () => {
  const { gate, get, write } = await serving();
  for (let n = 0; n < 100; n++) {
    write(recorded(`draft${n}`, ["yes", "yes", "yes"]));
    await gate.evaluate(`draft${n}.yaml`);
  }
  const { field, rows } = await get("/standings");
  expect([field.candidates, rows.length]).toEqual([101, 101]);
  expect(rows.map(({ version }) => version)).not.toContain("v2");
});

test("gate serve refuses two projects that name one agent", async () => {
  const twins = project({ "a/gate.yaml": settings(), "b/gate.yaml": settings() });
  expect(await twins.json("serve", "--port", "0", "--project", "a", "--project", "b")).toMatchObject({
    exit: 2,
    error: { message: expect.stringContaining("both name the agent quiz") },
  });
});
