import { Fault } from "../../models/model.ts";
import type { Stopwatch } from "../../models/stopwatch.ts";
import { type Fields, toText } from "../../registry/fields.ts";
import { packagePath } from "../../registry/package-root.ts";
import { clip } from "../../registry/wording.ts";
import { Child, type Launch, scrubbed } from "./child.ts";
import type { ExportName } from "./exports.ts";
import { Pool } from "./pool.ts";

/** The program is well, and answered that the call failed. */
export class Thrown extends Fault {}

/** A long-lived program that says `{"ready": true}`, then answers each line with one that has the same `id`. */
export interface Program {
  /** Rejects with a `crash` fault if the program ends, or answers with an `error`. */
  ask(message: Fields, stopwatch: Stopwatch): Promise<Fields>;
  close(): Promise<void>;
}

export function openProgram(name: string, launch: Launch): Program {
  const pool = new Pool(name, () => {
    const child = new Child(launch);
    return { child, ready: child.next(({ ready }) => ready === true) };
  });
  let lastId = 0;
  return {
    async ask(message, stopwatch) {
      const id = ++lastId;
      const answer = await pool.use(stopwatch, ({ child }) => {
        child.send({ id, ...message });
        return child.next((reply) => reply.id === id);
      });
      if (answer.error == null) return answer;
      throw new Thrown("crash", clip(scrubbed(toText(answer.error), launch), 500));
    },
    close: () => pool.close(),
  };
}

/** A bundle's own modules, run apart from gate. */
export interface ModuleHost {
  call(name: ExportName, args: unknown[], stopwatch: Stopwatch): Promise<unknown>;
  close(): Promise<void>;
}

export function openModuleHost(entry: string, needed: ExportName[], launch: Omit<Launch, "command">): ModuleHost {
  const command = [process.execPath, packagePath("dist", "host.js"), entry, JSON.stringify(needed)] as const;
  const program = openProgram([...new Set(needed.map(({ module }) => module))].join(", "), { ...launch, command });
  return {
    call: async (name, args, stopwatch) => (await program.ask({ ...name, args }, stopwatch)).value,
    close: program.close,
  };
}
