import type { ChatWrapper, Llama, LlamaModel } from "node-llama-cpp";
import { type GateError, messageOf, outOfReach } from "../../registry/errors.ts";
import { megabytes } from "../../registry/wording.ts";
import { type Library, loadLibrary } from "./library.ts";
import { type Tuning, usableCores, usableRamBytes } from "./machine.ts";

/** llama.cpp, started on this machine's best device. */
export interface Backend {
  library: Library;
  llama: Llama;
  parallel: number;
  /** What models may take between them. On a GPU it is the GPU's memory: the second to load must not be the slower. */
  sharedBytes: number;
  /** What one model may take when it has the machine to itself. */
  aloneBytes: number;
}

export interface LoadedWeights {
  model: LlamaModel;
  wrapper: ChatWrapper;
}

export const BATCH_TOKENS = 512;
const USABLE_SHARE = 0.85;
/** Chat templates that print the date would make the same bundle a different prompt each day. */
const FIXED_DATE = "2025-01-01";

export async function startBackend({ gpu, threads, parallel, memoryBytes }: Tuning): Promise<Backend> {
  const library = await loadLibrary();
  const llama = await library
    .getLlama({ build: "never", gpu: gpu !== "off" && gpu, logLevel: library.LlamaLogLevel.error, progressLogs: false })
    .catch((error: unknown) => {
      const problem = `llama.cpp has no build that runs here with GATE_LLAMA_GPU=${gpu} (${messageOf(error)}).`;
      throw outOfReach("llama_unavailable", problem, error);
    });
  // The library's default is at least four threads, which on fewer cores is many times slower.
  llama.maxThreads = threads ?? Math.min(llama.cpuMathCores, usableCores());
  const { total, unifiedSize } = await llama.getVramState();
  const aloneBytes = memoryBytes ?? USABLE_SHARE * (usableRamBytes() + Math.max(0, total - unifiedSize));
  const sharedBytes = llama.gpu ? Math.min(aloneBytes, USABLE_SHARE * total) : aloneBytes;
  return { library, llama, parallel, sharedBytes, aloneBytes };
}

export function tooLittleMemory(problem: string, cause?: unknown): GateError {
  const advice = "Use a smaller model or quantisation, a shorter prompt or params.maxTokens, or more memory.";
  return outOfReach("out_of_memory", `${problem} ${advice}`, cause);
}

export function requireMemory({ aloneBytes }: Backend, what: string, bytes: number): void {
  if (bytes <= aloneBytes) return;
  const limit = `gate may use ${megabytes(aloneBytes)} here (GATE_LLAMA_MEMORY_MB)`;
  throw tooLittleMemory(`${what} need ${megabytes(bytes)}, and ${limit}.`);
}

export async function loadWeights({ library, llama }: Backend, modelPath: string): Promise<LoadedWeights> {
  const model = await llama.loadModel({ modelPath }).catch((error: unknown) => {
    const problem = `llama.cpp cannot load ${modelPath} (${messageOf(error)}).`;
    if (error instanceof library.InsufficientMemoryError) throw tooLittleMemory(problem, error);
    throw outOfReach("weights_unloadable", `${problem} The file may be cut off, or newer than this llama.cpp.`, error);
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
  return { model, wrapper };
}

/** The library's estimate of what a context takes. */
export function contextBytes(model: LlamaModel, contextSize: number, sequences: number): number {
  const { cpuRam, gpuVram } = model.fileInsights.estimateContextResourceRequirements({
    contextSize,
    sequences,
    modelGpuLayers: model.gpuLayers,
    batchSize: BATCH_TOKENS,
    flashAttention: model.flashAttentionSupported,
    swaFullCache: true,
  });
  return cpuRam + gpuVram;
}
