import type { ChatWrapper, Llama, LlamaModel } from "node-llama-cpp";
import pLimit from "p-limit";
import type { LlamaSpec } from "../../registry/bundle.ts";
import { messageOf, outOfReach } from "../../registry/errors.ts";
import type { Environment } from "../secrets.ts";
import { type Library, loadLibrary } from "./library.ts";
import { weightsPath } from "./weights.ts";

export interface LoadedWeights {
  library: Library;
  llama: Llama;
  model: LlamaModel;
  wrapper: ChatWrapper;
}

/** Chat templates that print the date would make the same bundle a different prompt each day. */
const FIXED_DATE = "2025-01-01";

/** llama.cpp in this process. Bundles with the same weights share one copy of them. */
export class LlamaEngine {
  /** One call at a time: each has all the cores, so that no trial's latency depends on what ran beside it. */
  readonly inTurn = pLimit(1);
  readonly #env: Environment;
  readonly #loaded = new Map<string, Promise<LoadedWeights>>();
  #llama: Promise<Llama> | undefined;

  constructor(env: Environment) {
    this.#env = env;
  }

  load(spec: LlamaSpec): Promise<LoadedWeights> {
    const loading = this.#loaded.get(spec.sha256) ?? this.#load(spec);
    this.#loaded.set(spec.sha256, loading);
    return loading;
  }

  async #load(spec: LlamaSpec): Promise<LoadedWeights> {
    const [library, modelPath] = await Promise.all([loadLibrary(), weightsPath(spec, this.#env)]);
    this.#llama ??= library.getLlama({ build: "never", logLevel: library.LlamaLogLevel.error, progressLogs: false });
    const llama = await this.#llama;
    // The library's default is at least four threads, which on fewer cores is many times slower.
    llama.maxThreads = llama.cpuMathCores;
    const model = await llama.loadModel({ modelPath }).catch((error: unknown) => {
      const advice = "The file may be damaged, too large for this machine, or newer than this llama.cpp.";
      throw outOfReach(
        "weights_unloadable",
        `llama.cpp cannot load ${modelPath} (${messageOf(error)}). ${advice}`,
        error,
      );
    });
    const template = model.fileInfo.metadata.tokenizer.chat_template;
    const undated = { todayDate: null };
    const wrapper = library.resolveChatWrapper(model, {
      warningLogs: false,
      customWrapperSettings: {
        "llama3.1": undated,
        "llama3.2-lightweight": undated,
        harmony: undated,
        muse: undated,
        jinjaTemplate: template ? { template: template.replace(/strftime_now\([^)]*\)/g, `"${FIXED_DATE}"`) } : {},
      },
    });
    return { library, llama, model, wrapper };
  }

  async close(): Promise<void> {
    await this.inTurn(async () => (await this.#llama?.catch(() => undefined))?.dispose());
  }
}
