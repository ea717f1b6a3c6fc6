import { once } from "node:events";
import { createServer, type Server } from "node:net";
import * as z from "zod";

/** Gives the port. */
export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return z.object({ port: z.int() }).parse(server.address()).port;
}

/** For a program that cannot choose its own. */
export async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listenOnLoopback(server);
  await once(server.close(), "close");
  return port;
}
