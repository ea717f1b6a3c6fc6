// Evaluates the project in the current folder through the library. Argument: the URL of the built entry.
import type * as Library from "../../gate/index.ts";
import { CONCURRENCY } from "./workload.ts";

const { openGate }: typeof Library = await import(String(process.argv[2]));
const gate = await openGate();
try {
  const options = { baseline: "baseline.yaml", repeats: 1, concurrency: CONCURRENCY };
  console.log(JSON.stringify(await gate.evaluate("candidate.yaml", options)));
} finally {
  await gate.close();
}
