import type { Command } from "commander";
import { badInput } from "../../registry/errors.ts";
import type { EvidenceOptions } from "../operations/evidence.ts";
import type { PackVerification } from "../operations/verify-pack.ts";
import type { StoreVerification } from "../operations/verify-store.ts";
import { EXIT, type Printable, printed } from "./output.ts";
import { inProject, type Session } from "./session.ts";

function printVerification(result: PackVerification | StoreVerification): Printable {
  const lines = async (): Promise<string[]> => (await import("../reports/evidence.ts")).verificationReport(result);
  return { json: result, lines, exit: result.verified ? EXIT.done : EXIT.refused };
}

/** The commands for an audit. */
export function addAuditing(program: Command, session: Session): void {
  program
    .command("evidence")
    .description("write a redacted, signed pack of the evidence on a bundle, with a readiness review")
    .argument("<ref>")
    .option("--out <folder>", "an empty folder (default: evidence/<version>)")
    .option("--key <file>", "an Ed25519 private key (default: GATE_SIGNING_KEY, or the project's own)")
    .option("--text <kinds>", "free text to let in, scanned: inputs,outputs,arguments,errors,prompts,reasons", (list) =>
      list.split(","),
    )
    .action((ref: string, flags: EvidenceOptions) =>
      inProject(session, async (workspace) => {
        const result = await (await import("../operations/evidence.ts")).evidence(workspace, ref, flags);
        const { evidenceReport } = await import("../reports/evidence.ts");
        const shown = { ...result, folder: workspace.files.name(result.folder) };
        return printed(
          result,
          () => evidenceReport(shown),
          result.recommendation === "launch" ? EXIT.done : EXIT.refused,
        );
      }),
    );

  program
    .command("verify")
    .description("check an evidence pack offline, or with no pack, the store")
    .argument("[pack]", "its folder")
    .option("--key <file>", "the public key that must have signed the pack")
    .action(async (pack: string | undefined, { key }: { key?: string }) => {
      if ((pack === undefined) !== (key === undefined)) {
        throw badInput(
          "usage",
          "A pack is checked against a key that you trust: gate verify <pack> --key <public key>",
        );
      }
      if (pack !== undefined && key !== undefined) {
        const { verifyPack } = await import("../operations/verify-pack.ts");
        return session.finish(printVerification(await verifyPack(pack, { key })));
      }
      const { verifyStore } = await import("../operations/verify-store.ts");
      return inProject(session, async (workspace) => printVerification(await verifyStore(workspace)));
    });
}
