import { readdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import * as z from "zod";
import type { Suite } from "../../evals/suite/suite.ts";
import type { Bundle } from "../../registry/bundle.ts";
import { digestOf } from "../../registry/digest.ts";
import { badInput } from "../../registry/errors.ts";
import { VERSION } from "../../registry/package-root.ts";
import { parse } from "../../registry/parse.ts";
import { isCredential } from "../../registry/secrets.ts";
import { quote, suggest } from "../../registry/wording.ts";
import { TextKind } from "../evidence/config.ts";
import { ENVELOPE_FILE, keyIdOf, seal } from "../evidence/envelope.ts";
import { signerFor } from "../evidence/keys.ts";
import { assemblePack } from "../evidence/pack.ts";
import type { Readiness } from "../evidence/readiness.ts";
import { Redactor } from "../evidence/redactor.ts";
import { scannerFor } from "../evidence/scanner.ts";
import { resolveRef } from "../refs.ts";
import type { Workspace } from "../workspace.ts";
import { writeNew } from "../write-files.ts";
import { asArgument } from "./argument.ts";
import { withSuite } from "./suite.ts";

export interface EvidenceOptions {
  /** An empty folder. The default is `evidence/<version>`. */
  out?: string | undefined;
  /** A file with an Ed25519 private key. The default is GATE_SIGNING_KEY, or else the project's own key. */
  key?: string | undefined;
  /** The kinds of free text to let in, beside those in gate.yaml. */
  text?: TextKind[] | undefined;
}

export interface EvidenceResult extends Readiness {
  version: string;
  folder: string;
  files: string[];
  keyId: string;
  /** The public key's file, when the project's own key signed. */
  publicKey: string | null;
  next: string;
}

/** Writes a redacted, signed pack of the evidence on one bundle. It calls no model. */
export async function evidence(
  workspace: Workspace,
  ref: string,
  options: EvidenceOptions = {},
): Promise<EvidenceResult> {
  const { cwd, files: tree, project } = workspace;
  const text = [...new Set([...project.evidence.text, ...parse(z.array(TextKind), options.text ?? [], "--text")])];
  const registered = await resolveRef(workspace, ref);
  const { version, digest, bundle } = registered;
  const folder = resolve(cwd, options.out ?? join("evidence", version));
  if ((await readdir(folder).catch(() => [])).length > 0) {
    throw badInput("already_exists", `${tree.name(folder)} is not empty. Name another folder with --out.`);
  }
  const { key, publicFile } = await signerFor(workspace, options.key);
  const redactor = new Redactor(scannerFor(knownSecrets(workspace, bundle), project.evidence.patterns), text);
  const entries = await workspace.ledger.read();
  const {
    files,
    review,
    verdict = null,
  } = await withSuite(workspace, (suite) => {
    requireLabels(workspace, suite);
    return assemblePack({ workspace, registered, suite, entries, redactor });
  });

  const subject = [...files].map(([name, content]) => ({
    name,
    digest: { sha256: digestOf(content).replace("sha256:", "") },
  }));
  const ledger = { generation: entries.length, hash: entries.at(-1)?.hash ?? "" };
  const about = { agent: redactor.name(project.agent, "agent", "setting"), version, bundle: digest, verdict, ledger };
  const predicate = {
    ...about,
    recommendation: review.recommendation,
    createdAt: workspace.now().toISOString(),
    gate: VERSION,
  };
  files.set(ENVELOPE_FILE, seal({ subject, predicate }, key));
  await writeNew(folder, files, "evidence", "gate evidence <ref> --out <folder>");
  const publicKey = publicFile === undefined ? null : tree.name(publicFile);
  const next = `gate verify ${asArgument(tree.name(folder), "<folder>")} --key ${publicKey ?? "<public key>"}`;
  return { ...review, version, folder, files: [...files.keys()].sort(), keyId: keyIdOf(key), publicKey, next };
}

/** The values of the variables that hold keys or that the project names, and this machine's folders. */
function knownSecrets({ env, project, cwd }: Workspace, bundle: Bundle): Record<string, string[]> {
  const named = new Set(JSON.stringify([bundle, project.suite, project.live]).match(/\b[A-Z_][A-Z\d_]+\b/g));
  const secret = Object.entries(env).flatMap(([name, value = ""]) =>
    isCredential(name) || named.has(name) || name === "GATE_DATABASE_URL" ? [value.trim()] : [],
  );
  return { secret, path: [project.folder, cwd, homedir()] };
}

function requireLabels({ project }: Workspace, { vocabulary }: Suite): void {
  for (const [index, { labels }] of project.evidence.risks.entries()) {
    const unknown = labels.find((label) => !vocabulary.labels.has(label));
    if (unknown === undefined) continue;
    const problem = `no check has the label ${quote(unknown)}. ${suggest(unknown, vocabulary.labels)}`;
    throw badInput("invalid_input", `evidence.risks[${index}]: ${problem}`);
  }
}
