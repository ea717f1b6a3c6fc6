import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { packagePath } from "../../registry/package-root.ts";
import { engineIdentity, LIBRARY_VERSION, tuningOf } from "./machine.ts";

test("trials are stored under the version of node-llama-cpp that the package asks for", () => {
  const { peerDependencies } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
  expect(peerDependencies["node-llama-cpp"]).toBe(LIBRARY_VERSION);
});

test("other threads or another device keep trials apart", () => {
  const settings = [{}, { GATE_LLAMA_THREADS: "999" }, { GATE_LLAMA_GPU: "off" }];
  expect(new Set(settings.map(engineIdentity)).size).toBe(3);
});

test("a setting that makes no sense is named", () => {
  expect(() => tuningOf({ GATE_LLAMA_THREADS: "0" })).toThrow("GATE_LLAMA_THREADS");
});
