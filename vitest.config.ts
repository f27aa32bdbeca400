import { cloudflareTest, readD1Migrations } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";

const inWorkerd = cloudflareTest({
  wrangler: { configPath: "./wrangler.toml" },
  remoteBindings: false,
  miniflare: {
    // As a deployment has once its first search database is full.
    d1Databases: ["HISTORY_2"],
    bindings: {
      AGENT_MAIL_TOKEN: "root-token-for-tests",
      DIRECTORY_MIGRATIONS: await readD1Migrations("migrations/directory"),
      HISTORY_MIGRATIONS: await readD1Migrations("migrations/history"),
    },
  },
});

export default defineConfig({
  test: {
    // Refusals are logged, and many tests provoke one.
    silent: "passed-only",
    projects: [
      {
        plugins: [inWorkerd],
        test: {
          name: "worker",
          include: ["test/worker/*.test.ts"],
          setupFiles: ["test/support/setup.ts"],
          testTimeout: 60_000,
        },
      },
      { test: { name: "unit", include: ["test/unit/*.test.ts"], testTimeout: 60_000 } },
      {
        test: {
          name: "server",
          include: ["test/server/*.test.ts"],
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
});
