import { spawnSync } from "node:child_process";
import { networkInterfaces } from "node:os";

/** Whether loopback is up, and is the only network. */
export function isOffline(): boolean {
  const addresses = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  return addresses.length > 0 && addresses.every(({ internal }) => internal);
}

/** Whether this process was started by `rerunOffline`. */
export function isRerun(): boolean {
  return process.env.BENCH_OFFLINE === "1";
}

/** Runs this script again in a new Linux network namespace that has only loopback, and gives its exit code. */
export function rerunOffline(): number {
  const flags = process.getuid?.() === 0 ? ["--net"] : ["--net", "--map-root-user"];
  const shell = ["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"];
  const probe = spawnSync("unshare", [...flags, ...shell, "true"], { encoding: "utf8" });
  if (probe.status !== 0) {
    const advice = "That needs Linux, unshare and ip. To leave promptfoo out, pass --no-promptfoo.";
    throw new Error(`No network namespace could be made (${probe.error?.message ?? probe.stderr.trim()}). ${advice}`);
  }
  const script = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const env = { ...process.env, BENCH_OFFLINE: "1" };
  return spawnSync("unshare", [...flags, ...shell, ...script], { env, stdio: "inherit" }).status ?? 1;
}
