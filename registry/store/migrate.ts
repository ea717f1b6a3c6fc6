import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "drizzle-orm/sql";
import * as z from "zod";
import { outOfReach } from "../errors.ts";
import { packagePath } from "../package-root.ts";
import type { Engine } from "./engine.ts";

const Applied = z.object({ version: z.int(), name: z.string() });

/** Brings the database up to this gate's format. */
export async function migrate(engine: Engine): Promise<void> {
  const folder = packagePath("migrations", engine.dialect);
  const files = readdirSync(folder).sort();
  const newest = await newestApplied(engine);
  if (newest.version > files.length) {
    const formats = `It has format ${newest.version} (${newest.name}), and this gate knows up to ${files.length}.`;
    throw outOfReach("store_too_new", `The store at ${engine.name} is from a newer gate. ${formats} Upgrade gate.`);
  }
  for (const [index, file] of files.entries()) {
    const version = index + 1;
    if (version <= newest.version) continue;
    try {
      await engine.script(`
        create table if not exists gate_migrations (version integer primary key, name text not null);
        insert into gate_migrations values (${version}, '${file}');
        ${readFileSync(join(folder, file), "utf8")}`);
    } catch (error) {
      // The insert fails if another process applied this step while we waited for the lock.
      if ((await newestApplied(engine)).version < version) throw error;
    }
  }
}

export async function isStore(engine: Engine): Promise<boolean> {
  return (await newestApplied(engine)).version > 0;
}

async function newestApplied(engine: Engine): Promise<z.infer<typeof Applied>> {
  if (!(await engine.hasTable("gate_migrations"))) return { version: 0, name: "empty" };
  const [row] = await engine.select(sql`select version, name from gate_migrations order by version desc limit 1`);
  return Applied.parse(row);
}
