import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { badInput, codeOf } from "../../registry/errors.ts";
import type { Source } from "../../registry/files/source.ts";
import { MB, readText } from "../../registry/files/text.ts";
import type { Workspace } from "../workspace.ts";

export interface Signer {
  key: KeyObject;
  /** Set for the project's own key: the file that holds its public half. */
  publicFile?: string;
}

/** The named file, or else GATE_SIGNING_KEY, or else the project's own key, which is made on first use. */
export async function signerFor(
  { cwd, env, files, stateFolder }: Workspace,
  named: string | undefined,
): Promise<Signer> {
  const fromFile = async (path: string): Promise<KeyObject> =>
    readKey(createPrivateKey, await readText(files, path, MB), files.name(path), "private");
  if (named !== undefined) return { key: await fromFile(resolve(cwd, named)) };
  // CI gives an empty value for a secret that is missing. A key made on the spot would sign what nobody can check.
  if (env.GATE_SIGNING_KEY !== undefined) {
    return { key: readKey(createPrivateKey, env.GATE_SIGNING_KEY, "GATE_SIGNING_KEY", "private") };
  }
  const [privateFile, publicFile] = [join(stateFolder, "evidence.key"), join(stateFolder, "evidence.pub")];
  const fresh = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
  await mkdir(stateFolder, { recursive: true });
  await writeFile(privateFile, fresh, { flag: "wx", mode: 0o600 }).catch((error: unknown) => {
    if (codeOf(error) !== "EEXIST") throw error;
  });
  const key = await fromFile(privateFile);
  await writeFile(publicFile, createPublicKey(key).export({ type: "spki", format: "pem" }));
  return { key, publicFile };
}

export async function readPublicKey(source: Source, path: string): Promise<KeyObject> {
  return readKey(createPublicKey, await readText(source, path, MB), source.name(path), "public");
}

function readKey(read: (pem: string) => KeyObject, pem: string, name: string, half: string): KeyObject {
  const problem = `${name} is not an Ed25519 ${half} key in PEM form, without a passphrase.`;
  let key: KeyObject;
  try {
    key = read(pem);
  } catch (error) {
    throw badInput("invalid_key", problem, error);
  }
  if (key.asymmetricKeyType !== "ed25519") throw badInput("invalid_key", problem);
  return key;
}
