import { execFile, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import postgres from "postgres";
import { freePort } from "../loopback.ts";
import { until } from "./project.ts";

const run = promisify(execFile);
const DEBIAN = "/usr/lib/postgresql";
/** The size of each file of the write-ahead log on a small disk: the least there is. */
export const SEGMENT_BYTES = 2 ** 20;

/**
 * A recycled file of the log would let the server go on writing to a full disk. Its own background writes would meet the
 * shortage at any moment, and not under the command.
 */
const ON_SMALL_DISK = "-c wal_recycle=off -c autovacuum=off -c wal_level=minimal -c max_wal_senders=0";

export interface Postgres {
  /** The address of a new, empty database. */
  newDatabase(): Promise<string>;
  /** `immediate` is a crash: the server starts again from its log. */
  restart(mode: "fast" | "immediate"): Promise<void>;
  /** Waits until it answers, and starts it again only if it has ended. */
  revive(): Promise<void>;
  /** All that the server has logged. */
  messages(): string;
  stop(): void;
}

/** Debian keeps the server's programs off PATH. */
function program(name: string): string {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  return versions.map((version) => join(DEBIAN, version, "bin", name)).find(existsSync) ?? name;
}

export async function withClient<T>(url: string, work: (sql: postgres.Sql) => Promise<T>): Promise<T> {
  const sql = postgres(url, { max: 1, connect_timeout: 2 });
  return work(sql).finally(() => sql.end());
}

/** A throwaway server on loopback. `smallDisk` is a folder to keep its data in, on a disk that will be filled. */
export async function startPostgres(smallDisk?: string): Promise<Postgres> {
  // Not TMPDIR, which the postgres user may be unable to reach.
  const cwd = mkdtempSync("/tmp/gate-postgres-");
  const data = join(smallDisk ?? cwd, "data");
  const [password, port] = [randomUUID(), await freePort()];
  writeFileSync(join(cwd, "password"), password);
  // Postgres refuses to run as root.
  const isRoot = process.getuid?.() === 0;
  if (isRoot) await run("chown", ["-R", "postgres", cwd]);
  const idOf = async (flag: string): Promise<number> => Number((await run("id", [flag, "postgres"])).stdout);
  const options = { cwd, ...(isRoot && { uid: await idOf("-u"), gid: await idOf("-g") }) };
  const control = async (...args: string[]): Promise<void> => {
    await run(program("pg_ctl"), [...args, "--silent", "--wait", "-D", data, "-l", "server.log"], options);
  };
  const layout = "-U gate --pwfile=password -A scram-sha-256 -E UTF8 --no-locale --no-sync";
  const segments = smallDisk ? [`--wal-segsize=${SEGMENT_BYTES / 2 ** 20}`] : [];
  await run(program("initdb"), ["-D", data, ...segments, ...layout.split(" ")], options);
  const settings = `-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off ${smallDisk ? ON_SMALL_DISK : ""}`;
  const start = (): Promise<void> => control("start", "-o", `-p ${port} ${settings}`);
  await start();
  const stop = (): void => {
    process.off("exit", stop);
    spawnSync(program("pg_ctl"), ["stop", "--silent", "-D", data, "-m", "immediate"], options);
    rmSync(cwd, { recursive: true, force: true });
  };
  // The server is no child of this process, and would outlive it. It must stop before its disk is unmounted.
  process.prependOnceListener("exit", stop);
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(130));
  const server = `postgres://gate:${password}@127.0.0.1:${port}`;
  return {
    async newDatabase() {
      const name = `gate_${randomUUID().slice(0, 8)}`;
      await withClient(`${server}/postgres`, (sql) => sql`create database ${sql(name)}`);
      return `${server}/${name}`;
    },
    restart: (mode) => control("restart", "-m", mode),
    revive: () =>
      until("Postgres to answer", async () => {
        if (!existsSync(join(data, "postmaster.pid"))) await start();
        return withClient(`${server}/postgres`, (sql) => sql`select 1`).catch(() => false);
      }),
    messages: () => readFileSync(join(cwd, "server.log"), "utf8"),
    stop,
  };
}
