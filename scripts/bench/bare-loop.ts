// The floor: the same calls and checks with nothing but node:http. Arguments: the base URL and the number of cases.
import { Agent, request } from "node:http";
import { CONCURRENCY, casesOf, FORBIDDEN, MODEL, PATTERN, PROMPTS } from "./workload.ts";

const [baseUrl, count] = process.argv.slice(2);
const url = new URL(`${baseUrl}/chat/completions`);
const options = {
  method: "POST",
  agent: new Agent({ keepAlive: true }),
  headers: { "content-type": "application/json" },
};
const pattern = new RegExp(PATTERN);
const passed = { baseline: 0, candidate: 0 };
const queue = casesOf(Number(count)).values();

function post(content: string): Promise<string> {
  return new Promise((resolve, reject) => {
    const call = request(url, options, (response) => {
      let body = "";
      response.setEncoding("utf8").on("data", (chunk: string) => {
        body += chunk;
      });
      response.on("end", () => resolve(body)).on("error", reject);
    });
    call.on("error", reject).end(JSON.stringify({ model: MODEL, messages: [{ role: "user", content }] }));
  });
}

async function work(): Promise<void> {
  for (const { ticket, expected } of queue) {
    for (const role of ["baseline", "candidate"] as const) {
      const body = await post(PROMPTS[role].replace("{{ ticket }}", ticket));
      const output = String(JSON.parse(body).choices[0].message.content);
      if (output.includes(expected) && !output.toLowerCase().includes(FORBIDDEN) && pattern.test(output))
        passed[role]++;
    }
  }
}

await Promise.all(Array.from({ length: CONCURRENCY }, work));
console.log(JSON.stringify(passed));
