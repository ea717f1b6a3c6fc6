import { setMaxListeners } from "node:events";
import { join } from "node:path";
import * as z from "zod";
import { addressOf, endpointHash } from "../models/endpoint.ts";
import { pricerFor } from "../models/prices.ts";
import { isHosted, Providers } from "../models/providers.ts";
import { type Environment, Secrets } from "../models/secrets.ts";
import { type Bundle, RecordedAnswer, type Registered } from "../registry/bundle.ts";
import { shortHash } from "../registry/digest.ts";
import { locate } from "../registry/errors.ts";
import { compileSchema, JsonSchema } from "../registry/json-schema.ts";
import { readJsonObject, readObject } from "../registry/store/objects.ts";
import type { Store } from "../registry/store/store.ts";
import type { ModuleHost } from "./code/program.ts";
import { type Agent, modelAgent } from "./run.ts";

/** Raise it when a change to gate could change what a bundle does: stored trials then no longer count. */
const RUNTIME_VERSION = 1;

/** Where bundles run. */
export interface Site {
  store: Store;
  stateFolder: string;
  env: Environment;
}

/** Names all that could change a bundle's trials, apart from their input. */
export function subjectOf({ digest, version, bundle: { model } }: Registered, env: Environment): string {
  try {
    const endpoint = isHosted(model) ? endpointHash(addressOf(model, env), model.headers, env) : null;
    return shortHash(JSON.stringify([digest, endpoint, RUNTIME_VERSION]));
  } catch (error) {
    throw locate(error, version);
  }
}

/** Whether something outside the bundle can change its behaviour over time. */
export function drifts(bundle: Bundle): boolean {
  return isHosted(bundle.model);
}

/** Opens bundles to be run, and holds their connections, processes and weights until it is closed. */
export class Runtime {
  readonly #site: Site;
  readonly #controller = new AbortController();
  readonly #providers: Providers;
  readonly #agents = new Map<string, Promise<Agent>>();
  readonly #held: { close(): Promise<void> }[] = [];

  constructor(site: Site) {
    this.#site = site;
    setMaxListeners(0, this.cancelled);
    this.#providers = new Providers(site.env, this.cancelled);
  }

  get cancelled(): AbortSignal {
    return this.#controller.signal;
  }

  /** Every run in progress rejects with the reason. */
  cancel(reason: unknown): void {
    this.#controller.abort(reason);
  }

  open({ digest, version, bundle }: Registered): Promise<Agent> {
    const agent =
      this.#agents.get(digest) ?? this.#open(bundle).catch((error: unknown) => Promise.reject(locate(error, version)));
    this.#agents.set(digest, agent);
    return agent;
  }

  async close(): Promise<void> {
    this.cancel(new Error("the runtime was closed"));
    await Promise.allSettled(this.#agents.values());
    await Promise.all([this.#providers.close(), ...this.#held.map((resource) => resource.close())]);
  }

  async #open(bundle: Bundle): Promise<Agent> {
    const secrets = new Secrets(this.#site.env);
    const module = bundle.model.provider === "fixture" ? bundle.model.module : undefined;
    const host = module ? await this.#openHost(bundle, module, secrets) : undefined;
    const model = await this.#providers.open(bundle.model, {
      params: bundle.params,
      secrets,
      answers: (digest) => readJsonObject(this.#site.store, digest, z.array(RecordedAnswer)),
      responder: (module) => async (input, context, stopwatch) => host?.call({ module }, [input, context], stopwatch),
    });
    const schema = bundle.output === undefined ? undefined : JsonSchema.parse(JSON.parse(bundle.output));
    const output = schema && { schema, validate: await compileSchema(schema) };
    const pricer = await pricerFor(bundle.model);
    return modelAgent({ bundle, model, output, pricer, secrets, cancelled: this.cancelled });
  }

  async #openHost(bundle: Bundle, module: string, secrets: Secrets): Promise<ModuleHost> {
    const { store, stateFolder } = this.#site;
    const [{ unpack }, { openModuleHost }] = [await import("./code/unpack.ts"), await import("./code/program.ts")];
    const cache = { folder: join(stateFolder, "code"), read: (digest: string) => readObject(store, digest) };
    const { root, entry } = await unpack(cache, bundle.code, [module]);
    const host = openModuleHost(entry, [{ module }], { cwd: root, env: {}, secrets });
    this.#held.push(host);
    return host;
  }
}
