import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { resolveHeaders, resolveUrl } from "../models/endpoint.ts";
import type { HttpClient } from "../models/http.ts";
import type { Model } from "../models/model.ts";
import { type Pricer, pricerFor } from "../models/prices.ts";
import type { Providers } from "../models/providers.ts";
import type { Retrier } from "../models/retry.ts";
import { type Environment, Secrets } from "../models/secrets.ts";
import type { Stopwatch } from "../models/stopwatch.ts";
import type { Command, Mode } from "../registry/agent-parts.ts";
import { type Bundle, type ModelSpec, type Params, RecordedAnswer } from "../registry/bundle.ts";
import { badInput, messageOf, outOfReach } from "../registry/errors.ts";
import { Child, type Launch } from "./code/child.ts";
import type { ExportName } from "./code/exports.ts";
import { START_TIMEOUT_MS } from "./code/pool.ts";
import { type ModuleHost, openModuleHost, openProgram, type Program } from "./code/program.ts";
import type { McpServer } from "./tools/mcp.ts";

/** What all of a runtime's bundles share. */
export interface Surroundings {
  env: Environment;
  stateFolder: string;
  providers: Providers;
  /** The revisions of outside agents that are open, by address. */
  revisions: Map<string, Set<string>>;
  read(digest: string): Promise<Uint8Array>;
  /** Has it closed when the runtime is. */
  hold<T extends { close(): Promise<void> }>(resource: T): T;
}

/** The code of a bundle or a test service, and what it is given to run with. */
export type Kit = Pick<Bundle, "code" | "folder" | "env" | "secrets" | "install"> & { exports: ExportName[] };

/** Runs one kit's code in one mode: from its registered copy, and with that mode's secrets alone. */
export class Outfit {
  readonly secrets: Secrets;
  readonly read: Surroundings["read"];
  readonly #kit: Kit;
  readonly #surroundings: Surroundings;
  readonly #servers = new Map<string, Promise<McpServer>>();
  #place: Promise<Omit<Launch, "command"> & { entry: string }> | undefined;
  #host: Promise<ModuleHost> | undefined;

  constructor(
    kit: Kit,
    readonly mode: Mode,
    surroundings: Surroundings,
  ) {
    this.#kit = kit;
    this.#surroundings = surroundings;
    this.secrets = new Secrets(surroundings.env);
    this.read = surroundings.read;
    // Read now, so that a missing one is an error before any call.
    for (const name of kit.secrets?.[mode] ?? []) this.secrets.read(name);
  }

  async model(spec: ModelSpec, params: Params): Promise<{ model: Model; pricer: Pricer | undefined }> {
    const model = await this.#surroundings.providers.open(spec, {
      params,
      secrets: this.secrets,
      answers: async (digest) =>
        z.array(RecordedAnswer).parse(JSON.parse(Buffer.from(await this.read(digest)).toString())),
      responder: (module) => (input, context, stopwatch) => this.call({ module }, [input, context], stopwatch),
    });
    return { model, pricer: await pricerFor(spec) };
  }

  async call(name: ExportName, args: unknown[], stopwatch: Stopwatch): Promise<unknown> {
    this.#host ??= this.#unpacked().then((place) =>
      this.#surroundings.hold(openModuleHost(place.entry, this.#kit.exports, place)),
    );
    return (await this.#host).call(name, args, stopwatch);
  }

  async program(command: Command): Promise<Program> {
    return this.#surroundings.hold(openProgram(command.join(" "), { ...(await this.#unpacked()), command }));
  }

  mcp(command: Command): Promise<McpServer> {
    const open = async (): Promise<McpServer> => {
      const { openMcpServer } = await import("./tools/mcp.ts");
      return this.#surroundings.hold(openMcpServer({ ...(await this.#unpacked()), command }));
    };
    const server = this.#servers.get(command.join("\0")) ?? open();
    this.#servers.set(command.join("\0"), server);
    return server;
  }

  /** Starts a server, and gives the address that it announces. */
  async serve(command: Command): Promise<string> {
    const child = new Child({ ...(await this.#unpacked()), command });
    this.#surroundings.hold({ close: () => child.stop() });
    const timer = setTimeout(() => child.stop('it did not print {"ready": true, "url": "…"}'), START_TIMEOUT_MS);
    try {
      return String((await child.next(({ ready, url }) => ready === true && typeof url === "string")).url);
    } catch (error) {
      throw outOfReach(
        "service_unavailable",
        `The test service ${command.join(" ")} did not start: ${messageOf(error)}`,
        error,
      );
    } finally {
      clearTimeout(timer);
    }
  }

  http(): Promise<HttpClient> {
    return this.#surroundings.providers.http();
  }

  retrier(endpoint: string): Retrier {
    return this.#surroundings.providers.retrier(endpoint);
  }

  revisionsAt({ href }: URL): Set<string> {
    const revisions = this.#surroundings.revisions.get(href) ?? new Set();
    this.#surroundings.revisions.set(href, revisions);
    return revisions;
  }

  url(written: string): URL {
    const name = this.#withheld().find((secret) => written.includes(`\${${secret}}`));
    if (name) throw badInput("missing_secret", `an address reads ${name}, which is not a secret of ${this.mode} mode.`);
    return resolveUrl(written, this.secrets);
  }

  /** Headers for a JSON call. One that reads another mode's secret is left out. */
  headers(written: Record<string, string> = {}): Record<string, string> {
    const withheld = this.#withheld();
    const allowed = Object.entries(written).filter(
      ([, value]) => !withheld.some((name) => value.includes(`\${${name}}`)),
    );
    const fixed = { "content-type": "application/json", "x-gate-mode": this.mode };
    return { ...resolveHeaders(Object.fromEntries(allowed), this.secrets), ...fixed };
  }

  /** The secrets that only other modes get. */
  #withheld(): string[] {
    const { secrets = {} } = this.#kit;
    return Object.values(secrets)
      .flat()
      .filter((name) => !secrets[this.mode]?.includes(name));
  }

  #unpacked(): Promise<Omit<Launch, "command"> & { entry: string }> {
    this.#place ??= (async () => {
      const { code, folder = "", exports, install, secrets } = this.#kit;
      const modules = [...new Set(exports.map(({ module }) => module))];
      const { root, entry } = await (await import("./code/unpack.ts")).unpack(
        this.#surroundings,
        code,
        modules,
        install,
      );
      const cwd = join(root, folder);
      await mkdir(cwd, { recursive: true });
      const withheld = this.#withheld();
      const ambient = Object.entries({ ...process.env, ...this.#surroundings.env }).filter(
        ([name]) => !withheld.includes(name),
      );
      const installer = { command: install, cwd, env: Object.fromEntries(ambient), secrets: this.secrets };
      await (await import("./code/install.ts")).installPackages(root, code, installer);
      const passed = (secrets?.[this.mode] ?? []).map((name) => [name, this.secrets.read(name)]);
      const env = { PYTHONUNBUFFERED: "1", ...this.#kit.env, ...Object.fromEntries(passed), GATE_MODE: this.mode };
      return { cwd, entry, env, secrets: this.secrets };
    })();
    return this.#place;
  }
}
