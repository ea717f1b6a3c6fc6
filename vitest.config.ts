import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    globalSetup: "testing/setup.ts",
    setupFiles: "testing/seed.ts",
    exclude: ["**/node_modules/**", "**/dist/**", "**/.gate/**", "gate/web/browser/**"],
    server: { deps: { external: [/\/dist\//] } },
    // Tests start the real command, often many times, on machines with few cores.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
