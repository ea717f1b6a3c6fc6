// Preloaded into each measured Node process. As the process ends, it appends its peak memory in KiB to a file.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { isMainThread } from "node:worker_threads";

const STATUS = "/proc/self/status";
const file = process.env.BENCH_MEMORY_FILE;

if (file && isMainThread) {
  process.on("exit", () => {
    // On Linux, maxRSS starts from the size of the parent that forked this process, and VmHWM does not.
    const own = existsSync(STATUS) ? /VmHWM:\s*(\d+)/.exec(readFileSync(STATUS, "utf8"))?.[1] : undefined;
    appendFileSync(file, `${own ?? process.resourceUsage().maxRSS}\n`);
  });
}
