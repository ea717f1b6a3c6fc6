import { execFile, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import postgres from "postgres";
import * as z from "zod";

const run = promisify(execFile);
const DEBIAN = "/usr/lib/postgresql";

export interface Postgres {
  /** The address of a new, empty database. */
  newDatabase(): Promise<string>;
  /** `immediate` is a crash: the server starts again from its log. */
  restart(mode: "fast" | "immediate"): Promise<void>;
  stop(): void;
}

/** Debian keeps the server's programs off PATH. */
function program(name: string): string {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  return versions.map((version) => join(DEBIAN, version, "bin", name)).find(existsSync) ?? name;
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = z.object({ port: z.int() }).parse(server.address());
  await once(server.close(), "close");
  return port;
}

/** A throwaway server on loopback. */
export async function startPostgres(): Promise<Postgres> {
  // Not TMPDIR, which the postgres user may be unable to reach.
  const cwd = mkdtempSync("/tmp/gate-postgres-");
  const [password, port] = [randomUUID(), await freePort()];
  writeFileSync(join(cwd, "password"), password);
  // Postgres refuses to run as root.
  const isRoot = process.getuid?.() === 0;
  if (isRoot) await run("chown", ["-R", "postgres", cwd]);
  const idOf = async (flag: string): Promise<number> => Number((await run("id", [flag, "postgres"])).stdout);
  const options = { cwd, ...(isRoot && { uid: await idOf("-u"), gid: await idOf("-g") }) };
  const control = async (...args: string[]): Promise<void> => {
    await run(program("pg_ctl"), [...args, "--silent", "--wait", "-D", "data", "-l", "server.log"], options);
  };
  const layout = "-D data -U gate --pwfile=password -A scram-sha-256 -E UTF8 --no-locale --no-sync";
  await run(program("initdb"), layout.split(" "), options);
  await control("start", "-o", `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off`);
  const stop = (): void => {
    process.off("exit", stop);
    spawnSync(program("pg_ctl"), ["stop", "--silent", "-D", "data", "-m", "immediate"], options);
    rmSync(cwd, { recursive: true, force: true });
  };
  // The server is no child of this process, and would outlive it.
  process.once("exit", stop);
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(130));
  const server = `postgres://gate:${password}@127.0.0.1:${port}`;
  return {
    async newDatabase() {
      const [admin, name] = [postgres(`${server}/postgres`, { max: 1 }), `gate_${randomUUID().slice(0, 8)}`];
      await admin`create database ${admin(name)}`.finally(() => admin.end());
      return `${server}/${name}`;
    },
    restart: (mode) => control("restart", "-m", mode),
    stop,
  };
}
