import { expect, test } from "vitest";
import { agentProject, call, PUPPET } from "../testing/agents.ts";
import { localServer } from "../testing/server.ts";

const bundle = { ...PUPPET, guards: [{ name: "watch", tool: "pay", action: "approve", role: "manager" }] };
const calls = [call("lookup", { id: "private-id" }), call("pay", { to: "private-name" }), call("private-tool")];
const rows = [{ calls, reply: "private-reply", mocks: { lookup: "private-result" } }];

/** Protobuf keeps its strings as they are, so the raw body can be searched. */
async function exported(env) {
  const { url, requests } = await localServer(() => ({
    body: "",
    headers: { "content-type": "application/x-protobuf" },
  }));
  await agentProject(bundle, rows, { env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, ...env } }).run("evaluate", "a.yaml");
  expect(requests[0]).toMatchObject({ url: "/v1/traces", headers: { "content-type": "application/x-protobuf" } });
  return requests.map(({ body }) => body).join("");
}

test("every step is exported, with no text from the case, the model or the tools", async () => {
  const body = await exported();
  const names = ["invoke_agent clerk", "chat fixture", "execute_tool lookup", "guard watch", "approval pay"];
  for (const text of [...names, "openinference.span.kind", "gen_ai.usage.input_tokens"]) expect(body).toContain(text);
  expect(body).not.toContain("private");
});

test("text is exported when asked for", async () => {
  const body = await exported({ OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" });
  for (const text of ["private-id", "private-result", "private-reply"]) expect(body).toContain(text);
});

test("a collector that refuses traces gives a warning, and changes no verdict", async () => {
  const { url } = await localServer(() => ({ status: 400 }));
  const { exit, stderr } = await agentProject(bundle, [{}], { env: { OTEL_EXPORTER_OTLP_ENDPOINT: url } }).run(
    "evaluate",
    "a.yaml",
  );
  expect([exit, stderr]).toEqual([0, expect.stringContaining("Traces could not be exported")]);
});
