import { readdir, readFile, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { isSameVerdict } from "../../evals/verdict/same.ts";
import { digestOf } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { workingTree } from "../../registry/files/source.ts";
import { jsonIn } from "../../registry/json.ts";
import { ENVELOPE_FILE, keyIdOf, type Statement, unseal } from "../evidence/envelope.ts";
import { readPublicKey } from "../evidence/keys.ts";
import { judgePacked, PackedVerdict } from "../evidence/packed-verdict.ts";

export interface Checked {
  verified: boolean;
  /** Empty when it is verified. */
  problems: string[];
  /** Verdicts that were computed again from their scores. */
  verdicts: number;
  next: string;
}

export interface PackVerification extends Checked {
  kind: "pack";
  keyId: string;
  files: number;
  /** What was signed. Null unless the whole pack holds. */
  statement: Statement["predicate"] | null;
}

/** Checks a pack with nothing but its own files and the public key in the file `key`. */
export async function verifyPack(
  named: string,
  options: { key: string; cwd?: string | undefined },
): Promise<PackVerification> {
  const cwd = resolve(options.cwd ?? ".");
  const folder = resolve(cwd, named);
  const key = await readPublicKey(workingTree(cwd), resolve(cwd, options.key));
  if (!(await stat(folder).catch(() => undefined))?.isDirectory())
    throw badInput("file_not_found", `${named} is not a folder.`);
  const present = await entriesUnder(folder, "");
  const opened = present.get(ENVELOPE_FILE) ? unseal(await readFile(join(folder, ENVELOPE_FILE)), key) : "is missing";
  const { problems, verdicts } =
    typeof opened === "string"
      ? { problems: [`${ENVELOPE_FILE} ${opened}.`], verdicts: 0 }
      : await checkFiles(folder, present, opened);
  const statement = problems.length === 0 && typeof opened !== "string" ? opened.predicate : null;
  const next = statement ? `read ${join(named, "readiness.md")}` : "ask for the pack again: gate evidence <ref>";
  return {
    kind: "pack",
    verified: statement !== null,
    problems,
    verdicts,
    files: present.size,
    keyId: keyIdOf(key),
    statement,
    next,
  };
}

/** Each name under a folder, and whether it is a plain file. Links are not followed. */
async function entriesUnder(root: string, prefix: string): Promise<Map<string, boolean>> {
  const found = new Map<string, boolean>();
  for (const entry of await readdir(join(root, prefix), { withFileTypes: true })) {
    if (!entry.isDirectory()) found.set(prefix + entry.name, entry.isFile());
    else for (const [name, isFile] of await entriesUnder(root, `${prefix}${entry.name}/`)) found.set(name, isFile);
  }
  return found;
}

async function checkFiles(
  folder: string,
  present: Map<string, boolean>,
  { subject, predicate }: Statement,
): Promise<Pick<Checked, "problems" | "verdicts">> {
  const signed = new Map(subject.map(({ name, digest }) => [name, `sha256:${digest.sha256}`]));
  const problems = [...present.keys()]
    .filter((name) => name !== ENVELOPE_FILE && !signed.has(name))
    .map((name) => `${name} was added.`);
  let [verdicts, isSupported] = [0, false];
  for (const [name, digest] of signed) {
    const bytes = present.get(name) ? await readFile(join(folder, name)) : undefined;
    if (!bytes || digestOf(bytes) !== digest) problems.push(`${name} ${bytes ? "was changed" : "is missing"}.`);
    else if (name.startsWith("verdicts/")) {
      const packed = PackedVerdict.safeParse(jsonIn(bytes.toString())).data;
      const again = packed?.candidate.digest === predicate.bundle ? judgePacked(packed) : undefined;
      verdicts += 1;
      if (!packed || !again) problems.push(`${name} is not a verdict on this bundle.`);
      else if (!isSameVerdict(again, packed.result))
        problems.push(`${name} does not follow from its scores, which give ${again.verdict}.`);
      else isSupported ||= packed.id === predicate.verdict && again.verdict === "pass" && !packed.partial;
    }
  }
  if (problems.length === 0 && predicate.recommendation === "launch" && !isSupported) {
    problems.push("It recommends a launch, and the verdict that it names is not a pass on the whole suite.");
  }
  return { problems, verdicts };
}
