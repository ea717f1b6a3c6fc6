import { readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workingTree } from "../../registry/files/source.ts";
import { commitOf, localHub, sha256, URI } from "../../testing/hub.ts";
import { project } from "../../testing/project.ts";
import { pinWeights, weightsPath } from "./weights.ts";

const FIRST = "GGUF first checkpoint";
const SECOND = "GGUF the second checkpoint";

const failure = (code) => expect.objectContaining({ code });

function machine(files = {}, more = {}) {
  const { folder, write } = project(files);
  const env = { GATE_MODELS_DIR: join(folder, "cache"), HF_TOKEN: "test-token", ...more };
  const path = (spec) => weightsPath({ provider: "llama", ...spec }, env);
  const pinned = (model, revision = undefined) =>
    pinWeights({ provider: "llama", ...model }, { folder, source: { ...workingTree(folder), revision } }, env);
  return {
    folder,
    write,
    path,
    pinned,
    read: async (spec) => readFileSync(await path(spec), "utf8"),
    pin: async (...args) => (await pinned(...args)).sha256,
  };
}

test("pinned weights outlive their file being overwritten or deleted", async () => {
  const { folder, write, pin, read } = machine({ "model.gguf": FIRST });
  expect(await pin({ file: "model.gguf" })).toBe(sha256(FIRST));
  write({ "model.gguf": SECOND });
  expect(await pin({ file: "model.gguf" })).toBe(sha256(SECOND));
  rmSync(join(folder, "model.gguf"));

  expect(await read({ sha256: sha256(FIRST) })).toBe(FIRST);
  expect(await pin({ file: "model.gguf", sha256: sha256(FIRST) })).toBe(sha256(FIRST));
  await expect(pin({ file: "model.gguf" })).rejects.toEqual(failure("file_not_found"));
});

test("a file that differs from the bundle's hash is refused, even when the old weights are cached", async () => {
  const { write, pin } = machine({ "model.gguf": FIRST });
  const pinned = await pin({ file: "model.gguf" });
  write({ "model.gguf": SECOND });
  await expect(pin({ file: "model.gguf", sha256: pinned })).rejects.toEqual(failure("weights_changed"));
});

test("a git revision never borrows today's weights", async () => {
  const { write, pin } = machine({ "model.gguf": FIRST });
  const pinned = await pin({ file: "model.gguf" });
  write({ "model.gguf": SECOND });
  await expect(pin({ file: "model.gguf" }, "main")).rejects.toEqual(failure("weights_not_pinned"));
  expect(await pin({ file: "model.gguf", sha256: pinned }, "main")).toBe(pinned);
});

test("cached weights that were changed or removed do not run", async () => {
  const { pin, path } = machine({ "model.gguf": FIRST });
  const spec = { sha256: await pin({ file: "model.gguf" }) };
  const cached = await path(spec);
  writeFileSync(cached, SECOND);
  await expect(path(spec)).rejects.toEqual(failure("weights_changed"));
  rmSync(cached);
  await expect(path(spec)).rejects.toEqual(failure("weights_missing"));
});

test.each([
  ["an empty file", "model.gguf", ""],
  ["a Git LFS pointer", "model.gguf", "version https://git-lfs.github.com/spec/v1\n"],
  ["one part of a split model", "model-00001-of-00003.gguf", FIRST],
])("%s is not weights", async (_what, file, content) => {
  await expect(machine({ [file]: content }).pin({ file })).rejects.toEqual(failure("invalid_weights"));
});

test("an unchanged file is not hashed again", async () => {
  const { folder, pin } = machine({ "model.gguf": FIRST });
  await pin({ file: "model.gguf" });
  // Only a hash that was read from the notes can be this one.
  for (const name of readdirSync(join(folder, "cache", "stamps"))) {
    const stamp = join(folder, "cache", "stamps", name);
    writeFileSync(stamp, readFileSync(stamp, "utf8").replace(sha256(FIRST), "0".repeat(64)));
  }
  await expect(pin({ file: "model.gguf", sha256: sha256(FIRST) })).rejects.toThrow("0".repeat(64));
});

test("a change that keeps a file's size and modification time is still seen", async () => {
  const { pin, path } = machine({ "model.gguf": FIRST });
  const spec = { sha256: await pin({ file: "model.gguf" }) };
  const cached = await path(spec);
  utimesSync(cached, 1000, 1000);
  await path(spec);
  writeFileSync(cached, FIRST.toUpperCase());
  utimesSync(cached, 1000, 1000);
  await expect(path(spec)).rejects.toEqual(failure("weights_changed"));
});

test("an hf: model is pinned to its commit, which another machine gets after the branch has moved", async () => {
  const { env, requests, commits } = await localHub(FIRST);
  const { pinned, read } = machine({}, env);
  const spec = await pinned({ uri: URI });
  expect(spec).toEqual({ sha256: sha256(FIRST), uri: `${URI}#${commitOf(FIRST)}` });

  commits.push(SECOND);
  requests.length = 0;
  expect([await pinned({ uri: URI }), await read(spec), requests]).toEqual([spec, FIRST, []]);
  expect(await machine({}, env).read(spec)).toBe(FIRST);
});

test("a quantisation names its file, and one that is not there lists those that are", async () => {
  const { pinned } = machine({}, (await localHub(FIRST)).env);
  expect((await pinned({ uri: "hf:acme/tiny-GGUF:Q4_K_M" })).uri).toBe(`${URI}#${commitOf(FIRST)}`);
  await expect(pinned({ uri: "hf:acme/tiny-GGUF:Q2_K" })).rejects.toThrow("tiny-q8_0.gguf");
});

test("the token goes to the hub, and not to its storage", async () => {
  const { env, requests, storage } = await localHub(FIRST);
  await machine({}, env).pin({ uri: URI });
  const tokens = (seen) => [...new Set(seen.map(({ headers }) => headers.authorization))];
  expect([tokens(requests), tokens(storage.requests)]).toEqual([["Bearer test-token"], [undefined]]);
});

test.each([
  ["honours", (usual) => usual],
  ["ignores", () => ({ body: FIRST })],
])("a download that was cut off is finished later, by a server that %s ranges", async (_how, later) => {
  const { env, storage } = await localHub(FIRST);
  const { pin, read } = machine({}, env);
  storage.answer = ({ status, body }) => (status === 200 ? { body: body.slice(0, 9) } : { status: 503 });
  await expect(pin({ uri: URI })).rejects.toEqual(failure("download_failed"));

  storage.requests.length = 0;
  storage.answer = later;
  expect(await read({ sha256: await pin({ uri: URI }) })).toBe(FIRST);
  const gets = storage.requests.filter(({ method }) => method === "GET");
  expect(gets.map(({ headers }) => headers.range)).toEqual(["bytes=9-"]);
});

test("two pulls at once both get the whole file", async () => {
  const { pin, read } = machine({}, (await localHub(FIRST)).env);
  expect(await Promise.all([pin({ uri: URI }), pin({ uri: URI })])).toEqual([sha256(FIRST), sha256(FIRST)]);
  expect(await read({ sha256: sha256(FIRST) })).toBe(FIRST);
});

test("a damaged download is refused, and does not spoil the next attempt", async () => {
  const { env, storage } = await localHub(FIRST);
  const { pin } = machine({}, env);
  storage.answer = ({ body }) => ({ body: body.toUpperCase() });
  await expect(pin({ uri: URI })).rejects.toEqual(failure("download_failed"));
  storage.answer = undefined;
  expect(await pin({ uri: URI })).toBe(sha256(FIRST));
});

test("weights that are not the bundle's are refused before they are downloaded", async () => {
  const { env, storage } = await localHub(SECOND);
  await expect(machine({}, env).read({ uri: URI, sha256: sha256(FIRST) })).rejects.toEqual(failure("weights_changed"));
  expect(storage.requests.map(({ method }) => method)).not.toContain("GET");
});

test("a model that the hub does not have is an error that names it", async () => {
  const uri = "hf:acme/tiny-GGUF/absent.gguf";
  const { pin } = machine({}, (await localHub(FIRST)).env);
  await expect(pin({ uri })).rejects.toMatchObject({ code: "download_failed", message: expect.stringContaining(uri) });
  await expect(pin({ uri: "hf:acme" })).rejects.toEqual(failure("invalid_input"));
});
