import { randomUUID } from "node:crypto";
import postgres from "postgres";
import { onTestFinished } from "vitest";

const SERVER = process.env.GATE_TEST_POSTGRES_URL;

/** The engines to test on. Postgres is among them when GATE_TEST_POSTGRES_URL names a server. */
export const ENGINES = SERVER ? ["sqlite", "postgres"] : ["sqlite"];

/** The value of GATE_DATABASE_URL for a new, empty database, which goes when the test ends. */
export async function databaseUrl(engine) {
  if (engine === "sqlite") return undefined;
  const name = `gate_test_${randomUUID().replaceAll("-", "")}`;
  const admin = postgres(SERVER, { max: 1, onnotice: () => {} });
  await admin`create database ${admin(name)}`;
  onTestFinished(async () => {
    await admin`drop database ${admin(name)} with (force)`;
    await admin.end();
  });
  return Object.assign(new URL(SERVER), { pathname: name }).href;
}
