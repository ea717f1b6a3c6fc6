import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from "node:child_process";
import { sep } from "node:path";
import { pathToFileURL } from "node:url";
import { Fault } from "../../models/model.ts";
import type { Secrets } from "../../models/secrets.ts";
import { codeOf } from "../../registry/errors.ts";
import { type Fields, isFields } from "../../registry/fields.ts";
import { MB } from "../../registry/files/text.ts";
import { isTooDeep, jsonIn, MAX_REPLY_DEPTH } from "../../registry/json.ts";

export interface Launch {
  command: readonly [string, ...string[]];
  cwd: string;
  /** All of the environment that it gets, beyond what any program needs. */
  env: Record<string, string>;
  secrets: Secrets;
}

interface Listener {
  onMessage(message: Fields): void;
  onEnd(fault: Fault): void;
}

const MAX_OUTPUT_BYTES = 16 * MB;
const STDERR_KEPT = 8192;
const LAST_WORDS_MS = 100;
const INHERITED =
  /^(PATH|PATHEXT|HOME|USER|LOGNAME|LANG|LC_\w+|TZ|TMPDIR|TE?MP|SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|USERPROFILE|(LOCAL)?APPDATA|(HTTPS?|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS)$/i;

/** What a process said of a failure, without its secrets, and with its own files named as the project names them. */
export function scrubbed(text: string, { cwd, secrets }: Launch): string {
  return secrets
    .scrubError(text)
    .replaceAll(`${pathToFileURL(cwd).href}/`, "")
    .replaceAll(cwd + sep, "");
}

/** A process that speaks JSON lines. It leads a process group, so that stopping it stops whatever it started. */
export class Child {
  readonly #process: ChildProcessWithoutNullStreams;
  readonly #launch: Launch;
  #listener: Listener | undefined;
  #ended: Fault | undefined;
  #partialLine = "";
  #stderr = "";
  #outputBytes = 0;
  readonly #exited: Promise<void>;
  readonly #stopAtExit = (): void => void this.stop();

  constructor(launch: Launch) {
    const { cwd, env } = launch;
    const [program, ...args] = launch.command;
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
    const options = { cwd, env: { ...Object.fromEntries(inherited), ...env }, windowsHide: true };
    this.#launch = launch;
    this.#process = spawn(program, args, { ...options, detached: process.platform !== "win32" });
    process.setMaxListeners(0).on("exit", this.#stopAtExit);
    this.#exited = new Promise((resolve) => this.#process.once("exit", () => resolve()).once("error", () => resolve()));
    this.#process.on("error", (error) => this.stop(error.message));
    this.#process.stdin.on("error", () => this.#process.stdin.destroy());
    this.#process.stdout.setEncoding("utf8").on("data", (text: string) => this.#read(text));
    this.#process.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_KEPT);
      this.#count(text);
    });
    this.#process.on("exit", (code, signal) => {
      // Its last output may still be in the pipes, unless a grandchild is holding them open.
      const stop = (): Promise<void> => this.stop(`the process exited with ${signal ?? `code ${code}`}`);
      this.#process.once("close", stop);
      setTimeout(stop, LAST_WORDS_MS).unref();
    });
  }

  get isAlive(): boolean {
    return !this.#ended && this.#process.exitCode === null && this.#process.signalCode === null;
  }

  /** Why it ended, once it has. */
  get ending(): Fault | undefined {
    return this.#ended;
  }

  send(message: Fields): void {
    this.#process.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** Output that is no JSON object is ignored, up to the limit for a call. */
  listen(listener: Listener): void {
    this.#listener = listener;
  }

  beginCall(): void {
    [this.#outputBytes, this.#stderr] = [0, ""];
  }

  /** Begins a call, and gives the next message that `wanted` accepts. Rejects if the process ends. */
  next(wanted: (message: Fields) => boolean): Promise<Fields> {
    if (this.#ended) return Promise.reject(this.#ended);
    this.beginCall();
    return new Promise((resolve, onEnd) =>
      this.listen({ onMessage: (message) => wanted(message) && resolve(message), onEnd }),
    );
  }

  /** Resolves once the process is gone. */
  stop(why = "the process was stopped"): Promise<void> {
    if (this.#ended) return this.#exited;
    const lastWords = scrubbed(this.#stderr, this.#launch).replace(/\s+/g, " ").trim().slice(-300);
    this.#ended = new Fault("crash", lastWords ? `${why}: ${lastWords}` : why);
    const { pid, stdin, stdout, stderr } = this.#process;
    if (pid !== undefined) killTree(pid);
    for (const stream of [stdin, stdout, stderr]) stream.destroy();
    process.off("exit", this.#stopAtExit);
    this.#listener?.onEnd(this.#ended);
    return this.#exited;
  }

  #read(text: string): void {
    this.#count(text);
    if (this.#ended) return;
    const lines = text.split("\n");
    lines[0] = this.#partialLine + lines[0];
    this.#partialLine = lines.pop() ?? "";
    for (const line of lines) {
      const message = line.startsWith("{") && jsonIn(this.#launch.secrets.scrubAnswer(line));
      if (isFields(message)) this.#listener?.onMessage(message);
      else if (message === undefined && isTooDeep(line))
        this.stop(`the process wrote JSON nested over ${MAX_REPLY_DEPTH} levels deep`);
    }
  }

  #count(text: string): void {
    this.#outputBytes += Buffer.byteLength(text);
    if (this.#outputBytes <= MAX_OUTPUT_BYTES) return;
    this.#stderr = "";
    this.stop(`the process wrote over ${MAX_OUTPUT_BYTES / MB} MB`);
  }
}

function killTree(pid: number): void {
  try {
    if (process.platform === "win32") spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"], { windowsHide: true });
    else process.kill(-pid, "SIGKILL");
  } catch (error) {
    // The group is already gone. macOS says so with EPERM.
    if (codeOf(error) !== "ESRCH" && codeOf(error) !== "EPERM") throw error;
  }
}
