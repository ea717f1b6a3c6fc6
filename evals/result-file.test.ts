import { join } from "node:path";
import { expect, test } from "vitest";
import { workingTree } from "../registry/files/source.ts";
import { project } from "../testing/project.ts";
import { readResultFile } from "./result-file.ts";

function read(text) {
  const { folder } = project({ "r.csv": text });
  return readResultFile(workingTree(folder), join(folder, "r.csv"));
}

test.each([
  ["id,pass\na,TRUE", { score: 1 }],
  ["id,pass\na, Failed ", { score: 0 }],
  ["id,score\na,0", { score: 0 }],
  ["id,score\na,85%", { score: 0.85 }],
  ["id,pass,score\na,no,0.9", { score: 0, metrics: { score: 0.9 } }],
  ["id,pass\na,\nb,1", { score: undefined, gap: { cause: "absent" } }],
  ["ID;Score;Cost;Latency ms\na;0,5;0,012 €;1.200,5", { score: 0.5, costUsd: 0.012, latencyMs: 1200.5 }],
  ["id,pass,labels\na,0,rude; unsafe", { labels: ["rude", "unsafe"] }],
  ['id,pass,labels\na,0,"[""rude""]"', { labels: ["rude"] }],
])("%j is read as the trial that it means", async (text, trial) => {
  expect((await read(text)).cases.get("a").trials).toMatchObject([trial]);
});

test("numbered trials belong to one case, whose accents may be composed either way", async () => {
  const { cases } = await read("id,trial,class,pass\n\u00e9,0,caf\u00e9,1\ne\u0301,1,cafe\u0301,0");
  expect([...cases]).toMatchObject([["é", { class: "café", trials: [{ score: 1 }, { score: 0 }] }]]);
});

test.each([
  ["id,pass", "r.csv has no results"],
  ["id,ok\na,1", "no row has a pass or a score. Its columns are id, ok"],
  ["name,pass\na,1", "r.csv:2: the row has no id"],
  ["id,pass\na,maybe", "r.csv:2: pass: must be true or false"],
  ["id,score\na,85", "r.csv:2: score: must be between 0 and 1"],
  ["id,score\na,#N/A", 'r.csv:2: score: "#N/A" is not a number'],
  ["id,pass\na,1\na,0", "number them in a trial column"],
  ["id,trial,pass\na,0,1\na,0,0", 'r.csv:3: "a" is also on r.csv:2'],
  ["id,trial,class,pass\na,0,x,1\na,1,y,1", 'has the class "x" on r.csv:2 and "y" on r.csv:3'],
  ["id;pass;cost\na;1;1,250", "could mark decimals or thousands"],
  ["id;pass;latencyMs\na;1;4.500", "could mark decimals or thousands"],
])("%j is refused", async (text, message) => {
  await expect(read(text)).rejects.toThrow(message);
});
