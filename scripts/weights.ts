// Real weights for scripts that need a model. Run by itself, it prints their path.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { packagePath } from "../registry/package-root.ts";

const MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct";
const REVISION = "a10cc1512eabd3dde888204e902eca88bddb4951";
const QUANTISATION = "q8_0";
const PACKAGES = [
  "huggingface_hub==2.9.0",
  "numpy==2.4.6",
  "protobuf==7.37.1",
  "requests==2.34.2",
  "safetensors==0.8.0",
  "sentencepiece==0.2.3",
  "tokenizers==0.23.3",
  "torch==2.16.0",
  "transformers==5.27.1",
];
const DOWNLOAD = `import sys, huggingface_hub
huggingface_hub.snapshot_download(sys.argv[1], revision=sys.argv[2], local_dir=sys.argv[3],
    allow_patterns=["*config.json", "special_tokens_map.json", "tokenizer.json", "vocab.json", "merges.txt", "model.safetensors"])`;
const ADVICE = "Converting a model needs git and Python 3.11 or later. Or set GATE_TEST_MODEL to any chat GGUF file.";

/** A folder outside the repository for things that are slow to make and safe to delete. */
export function cacheFolder(name: string): string {
  return resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "gate", name);
}

/** The GGUF file that GATE_TEST_MODEL names, or else a small one that is made on first use. Throws if there is none. */
export function testWeights(): string {
  const named = process.env.GATE_TEST_MODEL;
  if (named) {
    if (!existsSync(named)) throw new Error(`GATE_TEST_MODEL names ${named}, which does not exist.`);
    return resolve(named);
  }
  const folder = cacheFolder("test-weights");
  const path = join(folder, `smollm2-360m-${REVISION.slice(0, 7)}-${QUANTISATION}.gguf`);
  if (existsSync(path)) return path;

  console.error(
    `Converting ${MODEL} to ${path}. This happens once, and takes minutes and about 8 GB of scratch space.`,
  );
  mkdirSync(folder, { recursive: true });
  const scratch = mkdtempSync(join(folder, "partial-"));
  try {
    renameSync(convert(scratch), path);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  return path;
}

/** Uses the converter that ships with node-llama-cpp, so the file suits the llama.cpp that will load it. */
function convert(scratch: string): string {
  const windows = process.platform === "win32";
  const venv = join(scratch, "venv");
  const python = windows ? join(venv, "Scripts", "python.exe") : join(venv, "bin", "python");
  const llamaCpp = join(scratch, "llama.cpp");
  const checkpoint = join(scratch, "SmolLM2-360M-Instruct");
  const gguf = join(scratch, "model.gguf");
  const bundle = packagePath("node_modules", "node-llama-cpp", "llama", "gitRelease.bundle");
  run("git", "-c", "advice.detachedHead=false", "clone", "--quiet", bundle, llamaCpp);
  run(windows ? "python" : "python3", "-m", "venv", venv);
  run(python, "-m", "pip", "install", "--quiet", "--no-compile", "--disable-pip-version-check", ...PACKAGES);
  run(python, "-c", DOWNLOAD, MODEL, REVISION, checkpoint);
  run(python, join(llamaCpp, "convert_hf_to_gguf.py"), checkpoint, "--outtype", QUANTISATION, "--outfile", gguf);
  return gguf;
}

function run(command: string, ...args: string[]): void {
  const env = { ...process.env, HF_HUB_DISABLE_TELEMETRY: "1" };
  const { status, error, stderr } = spawnSync(command, args, { env, encoding: "utf8", maxBuffer: 1 << 26 });
  if (status === 0) return;
  throw new Error(`${command} ${args.join(" ")} failed:\n${error?.message ?? stderr.slice(-4000)}\n${ADVICE}`);
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) console.log(testWeights());
