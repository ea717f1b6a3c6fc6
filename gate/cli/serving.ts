import { once } from "node:events";
import type { Command } from "commander";
import { table } from "../reports/layout.ts";
import type { ServeOptions } from "../server/serve.ts";
import type { TokenRole } from "../server/tokens.ts";
import { numberFlag } from "./flags.ts";
import { printed, tell } from "./output.ts";
import { inProjects } from "./projects.ts";
import { inProject, type Session } from "./session.ts";

/** The gateway, and who may call it. */
export function addServing(program: Command, session: Session): void {
  addServer(program, session);
  addTokens(program, session);
}

function addServer(program: Command, session: Session): void {
  program
    .command("serve")
    .description("the gateway and the dashboard")
    .option("--project <path...>", "serve these projects, each a folder or a gate.yaml; it can be repeated")
    .option("--port <n>", "(default: 4141)", numberFlag)
    .option("--host <address>", "any but loopback needs tokens (default: 127.0.0.1)")
    .option("--require-tokens", "on loopback too, as behind a proxy")
    .action(({ project = [], ...flags }: ServeOptions & { project?: string[] }) =>
      inProjects(session, project, async (workspaces) => {
        const stopped = session.interruption();
        const server = await (await import("../server/serve.ts")).serve(workspaces, {
          ...flags,
          ownsProcess: true,
          onChange: tell,
        });
        tell(`serving ${workspaces.map(({ agent }) => agent).join(", ")} at ${server.url}`);
        tell(`the dashboard is at ${server.url}/`);
        if (!stopped.aborted) await once(stopped, "abort");
        await server.close();
        return printed({ url: server.url }, () => ["Stopped."]);
      }),
    );
}

function addTokens(program: Command, session: Session): void {
  const token = program.command("token").description("tokens for the gateway");
  const tokens = (): Promise<typeof import("../server/tokens.ts")> => import("../server/tokens.ts");
  token
    .command("create")
    .argument("<name>", "who it is for: the ledger and roles know them by this")
    .requiredOption("--role <role...>", "run, view or release")
    .action((name: string, { role }: { role: TokenRole[] }) =>
      inProject(session, async (workspace) => {
        const created = await (await tokens()).createToken(workspace, name, role);
        const lines = [created.token, "", "It is stored only as a hash, so copy it now."];
        return printed({ ...created, next: "gate serve" }, () => lines);
      }),
    );
  token.command("list").action(() =>
    inProject(session, async (workspace) => {
      const all = [...(await (await tokens()).listTokens(workspace)).values()];
      const lines =
        all.length > 0
          ? table(
              all.map(({ name, roles }) => [name, roles.join(", ")]),
              2,
            )
          : ["There are no tokens."];
      return printed({ tokens: all, next: "gate token create <name> --role <role>" }, () => lines);
    }),
  );
  token
    .command("revoke")
    .argument("<name>")
    .action((name: string) =>
      inProject(session, async (workspace) => {
        await (await tokens()).revokeToken(workspace, name);
        return printed({ revoked: name, next: "gate token list" }, () => [
          `Revoked. Gateways refuse it within a second.`,
        ]);
      }),
    );
}
