import { setMaxListeners } from "node:events";
import { Providers } from "../models/providers.ts";
import type { Environment } from "../models/secrets.ts";
import type { Mode } from "../registry/agent-parts.ts";
import type { Bundle, Registered } from "../registry/bundle.ts";
import { modelsOf, responderOf } from "../registry/bundle.ts";
import type { StoredObject } from "../registry/digest.ts";
import { locate } from "../registry/errors.ts";
import { readObject } from "../registry/store/objects.ts";
import type { Store } from "../registry/store/store.ts";
import type { ExportName } from "./code/exports.ts";
import { openLoop } from "./loop.ts";
import type { Exporter } from "./otlp.ts";
import { type Kit, Outfit, type Surroundings } from "./outfit.ts";
import { type Agent, agentOf } from "./run.ts";
import { openService, type Service, type ServiceSpec } from "./tools/services.ts";

/** Where bundles run. */
export interface Site {
  store: Store;
  stateFolder: string;
  env: Environment;
  /** The agent's name. */
  agent: string;
  /** Told of trouble that changes no result. */
  warn(message: string): void;
}

/** Opens bundles to be run, and holds their connections, processes and weights until it is closed. */
export class Runtime {
  readonly #site: Site;
  readonly #controller = new AbortController();
  readonly #surroundings: Surroundings;
  readonly #services: Service[];
  readonly #agents = new Map<string, Promise<Agent>>();
  readonly #held: { close(): Promise<void> }[] = [];
  #exporter: Promise<Exporter> | undefined;

  /** `services` stand in for tools under evaluation. Their code must be in the store. `patienceMs` bounds retries. */
  constructor(site: Site, services: readonly ServiceSpec[] = [], patienceMs?: number) {
    const { store, env, stateFolder } = site;
    const hold: Surroundings["hold"] = (resource) => {
      if (this.cancelled.aborted) void resource.close();
      else this.#held.push(resource);
      return resource;
    };
    setMaxListeners(0, this.cancelled);
    const providers = hold(new Providers(env, this.cancelled, patienceMs));
    this.#site = site;
    this.#surroundings = {
      env,
      stateFolder,
      providers,
      hold,
      revisions: new Map(),
      read: (digest) => readObject(store, digest),
    };
    this.#services = services.map((spec) => openService(spec, this.#surroundings));
  }

  get cancelled(): AbortSignal {
    return this.#controller.signal;
  }

  /** Every run in progress rejects with the reason. */
  cancel(reason: unknown): void {
    this.#controller.abort(reason);
  }

  open(registered: Registered, mode: Mode): Promise<Agent> {
    const key = `${mode} ${registered.digest}`;
    const opening =
      this.#agents.get(key) ??
      this.#open(registered, mode).catch((error: unknown) => {
        this.#agents.delete(key);
        throw locate(error, registered.version);
      });
    this.#agents.set(key, opening);
    return opening;
  }

  /** For code that is no part of a bundle, such as a judge's. */
  async outfit(kit: Kit, objects: readonly StoredObject[]): Promise<Outfit> {
    await this.#site.store.putObjects(objects);
    return new Outfit(kit, "evaluate", this.#surroundings);
  }

  async close(): Promise<void> {
    this.cancel(new Error("the runtime was closed"));
    await Promise.allSettled(this.#agents.values());
    await Promise.all(this.#held.splice(0).map((resource) => resource.close()));
  }

  async #open(registered: Registered, mode: Mode): Promise<Agent> {
    const { bundle } = registered;
    const outfit = new Outfit({ ...bundle, exports: exportsOf(bundle) }, mode, this.#surroundings);
    const drive = bundle.model
      ? await openLoop(bundle, bundle.model, outfit, mode === "evaluate" ? this.#services : [])
      : await (await import("./outside.ts")).openOutside(registered, bundle.run ?? {}, outfit);
    const agent = agentOf(registered, mode, this.cancelled, drive);
    const { env } = this.#site;
    if (!env.OTEL_EXPORTER_OTLP_ENDPOINT && !env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT) return agent;
    this.#exporter ??= import("./otlp.ts").then(({ openExporter }) =>
      this.#surroundings.hold(openExporter(this.#site)),
    );
    return (await this.#exporter).around(agent, registered);
  }
}

function exportsOf({ model, run, tools = [], guards = [] }: Bundle): ExportName[] {
  const responders = modelsOf({ model, guards }).map(responderOf);
  const named = [
    ...responders.map((module) => ({ module })),
    ...[run, ...guards].map((part) => ({ module: part?.module, export: part?.export })),
    ...tools.map(({ module, name, export: own }) => ({ module, export: own ?? name, orDefault: !own })),
  ];
  return named.flatMap(({ module, ...rest }) => (module ? [{ module, ...rest }] : []));
}
