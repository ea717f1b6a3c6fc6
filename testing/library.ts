import { onTestFinished } from "vitest";
import { openGate } from "../gate/index.ts";
import { project } from "./project.ts";

/** Opens a project through the library, with only the project's own environment. It closes when the test ends. */
export async function open({ folder, env }, options = {}) {
  const gate = await openGate({ cwd: folder, env, actor: "tester", ...options });
  onTestFinished(() => gate.close());
  return gate;
}

/** Questions q0, q1, …, each of which expects "yes". `more` gives a row's other fields. */
export function questions(count, more = () => ({})) {
  return Array.from({ length: count }, (_, n) => ({ id: `q${n}`, question: `q${n}`, expected: "yes", ...more(n) }));
}

export function settings({ checks = [{ type: "equals", value: "{{ expected }}" }], cases, columns, ...rest } = {}) {
  return { agent: "quiz", suite: { cases: cases ?? "cases.jsonl", columns, checks }, stages: [], ...rest };
}

export function asking(model, more = {}) {
  return { model, prompt: "{{ question }}", ...more };
}

/** `name`.yaml, a bundle of recorded answers to q0, q1, …. Bundles with different names have different digests. */
export function recorded(name, replies) {
  return {
    [`${name}.yaml`]: asking({ provider: "fixture", file: `${name}.jsonl` }, { system: name }),
    [`${name}.jsonl`]: replies.map((reply, n) => ({ when: { question: `q${n}` }, reply })),
  };
}

/** A project of `count` questions. */
export function quiz(count, files, config = {}, env = {}) {
  return project({ "gate.yaml": settings(config), "cases.jsonl": questions(count), ...files }, env);
}

export const codes = ({ reasons }) => reasons.map(({ code }) => code);
