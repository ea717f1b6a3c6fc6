import { once } from "node:events";
import type { Command } from "commander";
import { interrupted } from "../../registry/errors.ts";
import { wrap } from "../reports/layout.ts";
import { numberFlag } from "./flags.ts";
import { printed, tell } from "./output.ts";
import type { Session } from "./session.ts";

export function addDemo(program: Command, session: Session): void {
  program
    .command("demo")
    .description("run the whole lifecycle on an example, in a throwaway folder")
    .option("--serve", "then leave the gateway and the dashboard up, with the demo's history")
    .option("--port <n>", "for --serve (default: 4141)", numberFlag)
    .action(async ({ serve, port }: { serve?: boolean; port?: number }) => {
      const stopped = session.interruption();
      const { steps, gate, close } = await (await import("../operations/demo.ts")).demo(({ command, result }) => {
        if (stopped.aborted) throw interrupted("Stopped.");
        session.narrate(command ? [`$ ${command}`, ...wrap("  ", result)] : ["", result, ""]);
      });
      try {
        if (serve) {
          const server = await gate.serve({ port, onChange: tell });
          tell(`serving the demo at ${server.url}`);
          tell(`the dashboard is at ${server.url}/`);
          if (!stopped.aborted) await once(stopped, "abort");
          await server.close();
        }
      } finally {
        await close();
      }
      const note = "The replies came from a script. That shows that the machinery works, not that a model is good.";
      session.finish(printed({ steps, next: "gate init" }, () => ["", note]));
    });
}
