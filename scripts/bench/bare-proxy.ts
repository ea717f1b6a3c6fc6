// The floor for the gateway: a proxy that reads nothing and records nothing. Argument: the upstream's base URL.
import { Agent, createServer, request } from "node:http";

const { hostname, port } = new URL(String(process.argv[2]));
const agent = new Agent({ keepAlive: true });
const server = createServer({ keepAliveTimeout: 65_000 }, (incoming, outgoing) => {
  const { method, url: path, headers } = incoming;
  const call = request({ hostname, port, agent, method, path, headers }, (answer) =>
    answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers)),
  );
  incoming.pipe(call.on("error", () => outgoing.destroy()));
});
server.listen(0, "127.0.0.1", () => {
  const address = server.address();
  console.error(`serving at http://127.0.0.1:${typeof address === "object" && address?.port}`);
});
