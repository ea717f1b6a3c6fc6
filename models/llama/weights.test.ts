import { createHash } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workingTree } from "../../registry/files/source.ts";
import { project } from "../../testing/project.ts";
import { localServer } from "../../testing/server.ts";
import { pinWeights, weightsPath } from "./weights.ts";

const FIRST = "GGUF first checkpoint";
const SECOND = "GGUF the second checkpoint";
const URI = "hf:acme/tiny-GGUF/tiny.gguf";

const sha256 = (content) => createHash("sha256").update(content).digest("hex");
const failure = (code) => expect.objectContaining({ code });

function machine(files = {}, more = {}) {
  const { folder, write } = project(files);
  const env = { GATE_MODELS_DIR: join(folder, "cache"), HF_TOKEN: "test-token", ...more };
  const path = (spec) => weightsPath({ provider: "llama", ...spec }, env);
  return {
    folder,
    write,
    path,
    read: async (spec) => readFileSync(await path(spec), "utf8"),
    pin: (model, revision = undefined) =>
      pinWeights({ provider: "llama", ...model }, { folder, source: { ...workingTree(folder), revision } }, env),
  };
}

/** Stands in for Hugging Face. It serves `content` at URI, and that can be changed. */
async function hub(content) {
  const served = { content };
  const { url, requests } = await localServer(({ url }) => {
    if (!url.startsWith("/acme/tiny-GGUF/resolve/main/tiny.gguf")) return { status: 404 };
    const headers = { "content-type": "application/octet-stream", "content-length": served.content.length };
    return { headers, body: served.content };
  });
  return { served, requests, env: { HF_ENDPOINT: url } };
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

test("an hf: model is downloaded once, and again on a machine that lacks it", async () => {
  const { env, requests } = await hub(FIRST);
  const { pin, read } = machine({}, env);
  const spec = { uri: URI, sha256: await pin({ uri: URI }) };
  expect(spec.sha256).toBe(sha256(FIRST));

  requests.length = 0;
  expect([await pin({ uri: URI }), await read(spec), requests]).toEqual([spec.sha256, FIRST, []]);
  expect(await machine({}, env).read(spec)).toBe(FIRST);
});

test("a download with the wrong hash is refused, and does not spoil the next attempt", async () => {
  const { env, served } = await hub(SECOND);
  const { read } = machine({}, env);
  const spec = { uri: URI, sha256: sha256(FIRST) };
  await expect(read(spec)).rejects.toEqual(failure("weights_changed"));
  served.content = FIRST;
  expect(await read(spec)).toBe(FIRST);
});

test("a model that the hub does not have is an error that names it", async () => {
  const uri = "hf:acme/tiny-GGUF/absent.gguf";
  const { pin } = machine({}, (await hub(FIRST)).env);
  await expect(pin({ uri })).rejects.toMatchObject({ code: "download_failed", message: expect.stringContaining(uri) });
});
