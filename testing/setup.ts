/** Tests run the built command, so it is built first. */
export async function setup() {
  if (process.env.GATE_REQUIRE_POSTGRES && !process.env.GATE_TEST_POSTGRES_URL) {
    throw new Error(
      "GATE_REQUIRE_POSTGRES is set and GATE_TEST_POSTGRES_URL is not, so the Postgres tests would not run.",
    );
  }
  await import("../scripts/build.ts");
}
