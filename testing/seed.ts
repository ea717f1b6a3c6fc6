import fc from "fast-check";

fc.configureGlobal({ seed: Number(process.env.GATE_TEST_SEED ?? 1) });
