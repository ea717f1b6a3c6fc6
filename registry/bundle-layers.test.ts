import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../testing/project.ts";
import { workingTree } from "./files/source.ts";
import { readBundle } from "./read-bundle.ts";

const FILES = {
  "base/code.mjs": "export default () => true;\n",
  "base/text.md": "From the base.",
  "base/schema.json": { type: "object" },
  "base/answers.jsonl": [{ when: {}, reply: "no" }],
  "text.md": "From the top.",
};
const BASE = {
  model: { provider: "fixture", module: "code.mjs" },
  system: { file: "text.md" },
  prompt: { file: "text.md" },
  output: { file: "schema.json" },
  params: { temperature: 0, maxTokens: 9 },
  inputs: ["a"],
  files: ["*.json"],
  retrieval: { documents: "*.md", query: "base" },
  tools: [{ name: "look", module: "code.mjs", parameters: { file: "schema.json" } }],
  guards: [
    { name: "coded", tool: "look", module: "code.mjs", action: "block" },
    {
      name: "asked",
      output: true,
      action: "warn",
      classifier: { model: { provider: "fixture", file: "answers.jsonl" }, question: { file: "text.md" } },
    },
  ],
};

function read(path, files) {
  const { folder } = project({ ...FILES, "base/base.yaml": BASE, ...files });
  return readBundle(workingTree(folder), join(folder, path));
}

test("a key replaces the base's whole, through a chain, and the digest is that of the flat file", async () => {
  const flat = await read("base/flat.yaml", { "base/flat.yaml": { ...BASE, params: { topP: 1 }, prompt: "Top" } });
  const layered = await read("base/top.yaml", {
    "base/middle.yaml": { extends: "base.yaml", params: { topP: 1 }, prompt: "Middle" },
    "base/top.yaml": { extends: "middle.yaml", prompt: "Top" },
  });
  expect(layered.bundle.params).toEqual({ topP: 1 });
  expect(layered.digest).toBe(flat.digest);
});

test("files resolve from the file that names them", async () => {
  const moved = JSON.parse(JSON.stringify(BASE).replace(/"([\w*]+\.(mjs|md|jsonl?))"/g, '"base/$1"'));
  const own = { system: { file: "text.md" } };
  const layered = await read("top.yaml", { "top.yaml": { extends: "base/base.yaml", ...own } });
  expect(layered.bundle).toMatchObject({ system: "From the top.", prompt: "From the base." });
  expect(layered.digest).toBe((await read("flat.yaml", { "flat.yaml": { ...moved, ...own } })).digest);
});

test("an inherited command runs the base's file, and not one of the same name beside the top", async () => {
  const outside = { run: { command: ["node", "code.mjs"] }, effects: "none", inputs: ["a"] };
  const files = { "base/base.yaml": outside, "code.mjs": "other", "top.yaml": { extends: "base/base.yaml" } };
  expect((await read("top.yaml", files)).digest).toBe((await read("base/base.yaml", files)).digest);

  const split = { ...files, "top.yaml": { extends: "base/base.yaml", install: ["node", "code.mjs"] } };
  await expect(read("top.yaml", split)).rejects.toThrow("different folders");
});

test.each([
  [{ extends: "top.yaml" }, "top.yaml extends other.yaml extends top.yaml, which goes in a circle"],
  [{ extends: "gone.yaml" }, "gone.yaml does not exist"],
  [{ promt: "Hello" }, 'other.yaml: unknown key "promt"'],
])("a bad base is refused by name: %j", async (other, message) => {
  await expect(read("top.yaml", { "top.yaml": { extends: "other.yaml" }, "other.yaml": other })).rejects.toThrow(
    message,
  );
});
