import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished } from "vitest";
import { asking, open, quiz } from "./library.ts";
import { chatServer } from "./server.ts";

export const CANARY = [{ canary: { steps: [50] } }];

/** Polls until the assertion holds. The limit is generous, since it is not what is tested. */
export const eventually = (look) => expect.poll(look, { timeout: 30_000, interval: 25 });

export const keys = (count) => Array.from({ length: count }, (_, n) => `user-${n}`);

/** Calls a gateway: a GET, or with a body a POST. Gives the JSON with `status` added. */
export function caller(url, headers = {}) {
  return async (path, body) => {
    const response = await fetch(url + path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
    return { ...(await response.json()), status: response.status };
  };
}

/** Serves a project in this process, until the test ends. */
export async function serving(app, options = {}) {
  const warnings = [];
  const gate = await open(app, { warn: (message) => warnings.push(message) });
  const { url, close } = await gate.serve({ port: 0, ...options });
  onTestFinished(close);
  return { gate, url, warnings, call: caller(url) };
}

/** Serves one bundle, as the active one. */
export async function servingBundle(bundle, files = {}, env = {}) {
  const app = quiz(2, { "a.yaml": bundle, ...files }, {}, env);
  await (await open(app)).adopt("a.yaml");
  return { app, ...(await serving(app)) };
}

/**
 * A project in which v1 is active and v2 has passed. Their models, `old` and `new`, say "yes" unless `reply` says
 * otherwise. With `stages`, v2's rollout has begun.
 */
export async function twoVersions({ reply = () => "yes", env, more = () => ({}), ...config } = {}) {
  const upstream = await chatServer((text, request) => reply(text, request.body.model));
  const files = Object.fromEntries(
    ["old", "new"].map((name) => [`${name}.yaml`, asking(upstream.model(name), more(name))]),
  );
  const app = quiz(60, files, config, env);
  const gate = await open(app);
  await gate.adopt("old.yaml");
  expect((await gate.evaluate("new.yaml")).verdict).toBe("pass");
  if (config.stages) expect((await gate.promote("v2")).outcome).toBe("advanced");
  return { app, gate, upstream };
}

/** Starts `gate serve` as a process of its own. `env` is for it alone. */
export async function gatewayProcess(app, env = {}) {
  const before = { ...app.env };
  Object.assign(app.env, env);
  const { child, done } = app.start("serve", "--port", "0");
  Object.assign(app.env, before);
  let said = "";
  child.stderr.on("data", (chunk) => {
    said += chunk;
  });
  await eventually(() => said).toMatch(/at http:\S+\n/);
  const [, url] = /at (http:\S+)/.exec(said);
  return { url, child, done, call: caller(url), said: () => said };
}

/** A TCP relay in front of `url`. After `cut`, connections stay open and nothing passes; after `refuse`, they are closed. */
export async function relay(url) {
  const { hostname, port } = new URL(url);
  const sockets = new Set();
  let state = "open";
  const server = createServer((near) => {
    if (state === "refusing") return near.destroy();
    const far = connect(Number(port), hostname);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.setNoDelay());
      from.on("data", (chunk) => state === "open" && to.write(chunk));
      from.on("error", () => {}).on("close", () => to.destroy());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const reset = (next) => {
    state = next;
    for (const socket of sockets) socket.destroy();
    sockets.clear();
  };
  onTestFinished(() => {
    reset("refusing");
    server.close();
  });
  return {
    url: Object.assign(new URL(url), { host: `127.0.0.1:${server.address().port}` }).href,
    cut() {
      state = "cut";
    },
    refuse: () => reset("refusing"),
    mend: () => reset("open"),
  };
}
