import { abbreviate, count } from "../../registry/wording.ts";
import type { EvidenceResult } from "../operations/evidence.ts";
import type { PackVerification } from "../operations/verify-pack.ts";
import type { StoreVerification } from "../operations/verify-store.ts";
import { wrap } from "./layout.ts";

const WORDS = { launch: "LAUNCH", "no-launch": "NO LAUNCH" };

export function evidenceReport({
  recommendation,
  version,
  blockers,
  caveats,
  files,
  folder,
  keyId,
  publicKey,
}: EvidenceResult): string[] {
  return [
    `${WORDS[recommendation]}  ${version}`,
    ...blockers.flatMap(({ message }) => wrap("  - ", message)),
    "",
    ...caveats.filter((line) => !line.startsWith("Not measured")).flatMap((line) => wrap("  ", line)),
    "",
    `Wrote ${count(files.length, "file")} in ${folder}, signed by the key ${abbreviate(keyId)}.`,
    ...(publicKey ? [`That is this project's own key. Give ${publicKey} to whoever checks the pack.`] : []),
  ];
}

export function verificationReport(result: PackVerification | StoreVerification): string[] {
  if (!result.verified) return ["NOT VERIFIED", ...result.problems.flatMap((problem) => wrap("  - ", problem))];
  const verdicts = `${count(result.verdicts, "verdict")} computed again`;
  if (result.kind === "store") {
    const heads = result.ledgers.map(
      ({ agent, generation, hash }) => `  ${agent}: ${count(generation, "event")}, ending in ${hash}`,
    );
    return [
      `VERIFIED  ${count(result.objects, "object")}, ${count(result.ledgers.length, "ledger")}, ${verdicts}`,
      ...heads,
    ];
  }
  const { statement, files, keyId } = result;
  return [
    `VERIFIED  ${count(files, "file")} signed by the key ${abbreviate(keyId)}, ${verdicts}`,
    ...(statement
      ? [
          `  On ${statement.createdAt.slice(0, 10)}, for ${statement.agent} ${statement.version}: ${WORDS[statement.recommendation]}`,
        ]
      : []),
  ];
}
