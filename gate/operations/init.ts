import { existsSync } from "node:fs";
import { copyFile, mkdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { badInput, messageOf } from "../../registry/errors.ts";
import { packagePath } from "../../registry/package-root.ts";

export interface InitResult {
  folder: string;
  files: string[];
  next: string;
}

const FILES = ["gate.yaml", "cases.jsonl", "bundle.yaml", "system.md", "candidate.yaml", "responder.mjs"];

/** Writes a small project that works with no key or server. It overwrites nothing. */
export async function init(named = "."): Promise<InitResult> {
  const folder = resolve(named);
  const taken = FILES.filter((file) => existsSync(join(folder, file)));
  if (taken.length > 0) {
    throw badInput(
      "already_exists",
      `init would overwrite ${taken.join(", ")}. Name an empty folder: gate init <folder>`,
    );
  }
  await mkdir(folder, { recursive: true }).catch((error: unknown) => {
    throw badInput("invalid_input", `${named} cannot be made: ${messageOf(error)}`, error);
  });
  for (const file of FILES) await copyFile(packagePath("fixtures", "support", file), join(folder, file));
  return { folder, files: FILES, next: "gate evaluate candidate.yaml --baseline bundle.yaml" };
}
