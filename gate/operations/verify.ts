import { readdir, readFile, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { judgeAgain } from "../../evals/record.ts";
import { Bundle } from "../../registry/bundle.ts";
import { digestOf } from "../../registry/digest.ts";
import { badInput, GateError } from "../../registry/errors.ts";
import { jsonIn } from "../../registry/fields.ts";
import { workingTree } from "../../registry/files/source.ts";
import { type Entry, openLedger } from "../../registry/ledger.ts";
import { readJsonObject } from "../../registry/store/objects.ts";
import type { Store } from "../../registry/store/store.ts";
import { ENVELOPE_FILE, keyIdOf, type Statement, unseal } from "../evidence/envelope.ts";
import { readPublicKey } from "../evidence/keys.ts";
import { isSameVerdict, judgePacked, PackedVerdict } from "../evidence/packed-verdict.ts";
import { readVerdict } from "../stored-verdict.ts";
import type { Workspace } from "../workspace.ts";

interface Checked {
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

export interface StoreVerification extends Checked {
  kind: "store";
  objects: number;
  /** Each ledger's length and last hash. Kept elsewhere, these show later whether events were cut from its end. */
  ledgers: { agent: string; generation: number; hash: string | null }[];
}

const OBJECTS_A_READ = 1000;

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

/** Checks every object and every agent's ledger in the project's store, and computes each verdict again. */
export async function verifyStore({ store, now }: Workspace): Promise<StoreVerification> {
  const problems = new Set<string>();
  const digests = new Set<string>();
  for (
    let page = await store.listObjects("", OBJECTS_A_READ);
    page.length > 0;
    page = await store.listObjects(page.at(-1) ?? "", OBJECTS_A_READ)
  ) {
    for (const digest of page) {
      digests.add(digest);
      if (digestOf((await store.getObject(digest)) ?? "") !== digest)
        problems.add(`The object ${digest} does not match its digest.`);
    }
  }
  const noting = (error: unknown): undefined => {
    if (!(error instanceof GateError && /^(ledger|store)_corrupt$/.test(error.code))) throw error;
    problems.add(error.message.replace(/^The stored object/, "The object").replace(/ Restore .*/, ""));
  };
  const ledgers: StoreVerification["ledgers"] = [];
  let verdicts = 0;
  for (const agent of await store.listAgents()) {
    const entries = (await openLedger(store, agent, "", now).read().catch(noting)) ?? [];
    ledgers.push({ agent, generation: entries.length, hash: entries.at(-1)?.hash ?? null });
    verdicts += entries.filter(({ event }) => event.type === "evaluated").length;
    for (const entry of entries)
      for (const problem of (await checkEntry(store, entry, digests).catch(noting)) ?? []) problems.add(problem);
  }
  // A store is made on first use, so one that was lost, or is at another address, opens as a sound and empty one.
  if (ledgers.length === 0 && problems.size === 0) {
    const advice = "If it should have one, check GATE_DATABASE_URL, or restore .gate/.";
    throw badInput("empty_store", `The store has no ledger, so there is nothing to verify. ${advice}`);
  }
  const verified = problems.size === 0;
  const next = verified ? "gate status" : "restore the store from a backup, then gate verify";
  return { kind: "store", verified, problems: [...problems], verdicts, objects: digests.size, ledgers, next };
}

async function checkEntry(
  store: Store,
  { event, at, agent, generation }: Entry,
  digests: Set<string>,
): Promise<string[]> {
  const missing = (named: (string | undefined)[]): string[] =>
    named.flatMap((digest) =>
      digest === undefined || digests.has(digest) ? [] : [`The object ${digest} is missing.`],
    );
  if (event.type === "registered") {
    const { code, model } = await readJsonObject(store, event.bundle, Bundle);
    return missing([...Object.values(code), model?.provider === "fixture" ? model.answers : undefined]);
  }
  if (event.type !== "evaluated") return [];
  const { record, details, policy } = await readVerdict(store, event.verdict, at);
  const holds = record.verdict === event.decision && isSameVerdict(judgeAgain(record, details, policy), record);
  return [
    ...missing([event.suite]),
    ...(holds ? [] : [`The verdict in event ${generation} of ${agent} does not follow from its scores.`]),
  ];
}
