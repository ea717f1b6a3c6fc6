import { defineConfig } from "vitest/config";
import base from "../../../vitest.config.ts";

export default defineConfig({
  test: {
    ...base.test,
    include: ["gate/web/browser/*.test.ts"],
    exclude: [],
    fileParallelism: false,
    testTimeout: 300_000,
  },
});
