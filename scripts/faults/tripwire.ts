// Runs inside the command, loaded ahead of it by `node --import`. It reports each point that the command passes, and
// sends it SIGKILL at the chosen one. It watches the database drivers, so gate itself needs no hook.
import { once } from "node:events";
import { writeSync } from "node:fs";
import { createRequire } from "node:module";
import { Socket } from "node:net";
import { Worker } from "node:worker_threads";
import type Database from "libsql";
import type { Aim } from "./aim.ts";

/** Filled in when this file is compiled. Null lets the command finish. */
declare const AIM: Aim | null;

/** A thread, since no timer of the main one can fire while that is in a native call. */
const FUSE = `
  const { parentPort, workerData: { lit, delayMs } } = require("node:worker_threads");
  parentPort.postMessage("ready");
  Atomics.wait(lit, 0, 0);
  Atomics.wait(lit, 0, 1, delayMs);
  require("node:fs").writeSync(2, "tripwire killed 0\\n");
  process.kill(process.pid, "SIGKILL");`;
/** The message with which a Postgres client ends a statement that has parameters. */
const SYNC = "S\0\0\0\x04";

const lit = new Int32Array(new SharedArrayBuffer(4));
const passed = new Map<string, number>();
let isDue = false;

function report(what: string): void {
  writeSync(2, `tripwire ${what} ${performance.now()}\n`);
}

function reach(kind: string): void {
  const nth = (passed.get(kind) ?? 0) + 1;
  passed.set(kind, nth);
  const moment = AIM?.kind === kind && AIM.nth === nth ? AIM.moment : undefined;
  if (isDue || moment === "before") {
    report("killed");
    process.kill(process.pid, "SIGKILL");
  }
  report(kind);
  isDue = moment === "after";
  if (typeof moment === "object") {
    Atomics.store(lit, 0, 1);
    Atomics.notify(lit, 0);
  }
}

function reachStatement(text: string): void {
  reach(/\b(?:insert into|update|delete from) (gate_\w+)/.exec(text)?.[1] ?? "read");
}

/** Has `spy` make each call of a method. */
function around<T, Name extends keyof T>(
  owner: T,
  name: Name,
  spy: (call: () => unknown, first: unknown, self: T) => unknown,
): void {
  const method = owner[name] as (...args: unknown[]) => unknown;
  owner[name] = function (this: T, ...args: unknown[]) {
    return spy(() => method.apply(this, args), args[0], this);
  } as T[Name];
}

function watchSqlite(): void {
  const { prototype }: typeof Database = createRequire(process.argv[1] ?? "")("libsql");
  let previous = "";
  const execute = (call: () => unknown, text: unknown): unknown => {
    // A write takes effect at the commit that follows it.
    reachStatement(text === "commit" ? previous : "");
    previous = String(text);
    const result = call();
    report("returned");
    return result;
  };
  around(prototype, "exec", execute);
  around(prototype, "prepare", (prepare, text) => {
    const statement = prepare() as Database.Statement;
    for (const name of ["run", "all"] as const) around(statement, name, (call) => execute(call, text));
    return statement;
  });
}

/** A statement's text goes out ahead of its parameters, and only those make the server run it. */
function watchPostgres(port: number): void {
  const unrun = new WeakMap<Socket, string>();
  around(Socket.prototype, "write", (write, chunk, socket) => {
    if (socket.remotePort !== port || !Buffer.isBuffer(chunk)) return write();
    const sent = chunk.toString("latin1");
    const text = (unrun.get(socket) ?? "") + sent;
    const isRun = sent.startsWith("Q") || sent.endsWith(SYNC);
    unrun.set(socket, isRun ? "" : text);
    if (isRun) reachStatement(text);
    return write();
  });
}

if (typeof AIM?.moment === "object") {
  const fuse = new Worker(FUSE, { eval: true, env: {}, workerData: { lit, ...AIM.moment } });
  await once(fuse, "message");
  fuse.unref();
}
const databaseUrl = process.env.GATE_DATABASE_URL;
if (databaseUrl) watchPostgres(Number(new URL(databaseUrl).port));
else watchSqlite();
around(process.stdout, "write", (write) => {
  reach("result");
  return write();
});
process.on("exit", () => reach("exit"));
