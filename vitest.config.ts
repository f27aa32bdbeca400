import { availableParallelism } from "node:os";
import { cloudflareTest, readD1Migrations } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";

const inWorkerd = cloudflareTest({
  wrangler: { configPath: "./wrangler.toml" },
  remoteBindings: false,
  miniflare: {
    // As a deployment has once its first search database is full.
    d1Databases: ["HISTORY_2"],
    // No test can reach a real address through a webhook.
    serviceBindings: { LOCAL_NETWORK: () => new Response(null, { status: 204 }) },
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
    globalSetup: "test/support/global-setup.ts",
    // Tests spend part of their time waiting for a process, so one more than the cores keeps those busy.
    maxWorkers: availableParallelism() + 1,
    // Only a failing test waits this long, and a loaded machine needs more than the default second.
    expect: { poll: { timeout: 30_000, interval: 20 } },
    projects: [
      {
        plugins: [inWorkerd],
        test: {
          name: "worker",
          include: ["test/worker/*.test.ts"],
          // Loading the Worker takes longer than most files' tests, so files share one workerd.
          isolate: false,
          setupFiles: ["test/support/setup.ts"],
          testTimeout: 60_000,
        },
      },
      {
        test: {
          name: "unit",
          include: ["test/unit/*.test.ts"],
          isolate: false,
          testTimeout: 60_000,
        },
      },
      {
        test: {
          name: "server",
          include: ["test/server/*.test.ts"],
          // Files share their process, and with it the server of `sharedServer`.
          isolate: false,
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      {
        test: {
          name: "clients",
          include: ["test/clients/*.test.ts"],
          globalSetup: "test/clients/install.ts",
          testTimeout: 360_000,
          hookTimeout: 180_000,
        },
      },
    ],
  },
});
