import { applyD1Migrations } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { afterEach, expect, vi } from "vitest";
import { emptyStores } from "./empty-stores.ts";
import { enforcePlatformLimits, takeBreaches } from "./platform-limits.ts";

// This runs before each file. Files share a workerd, and must not see each other's data or alarms.
await emptyStores();
await applyD1Migrations(env.DIRECTORY, env.DIRECTORY_MIGRATIONS);
await applyD1Migrations(env.HISTORY, env.HISTORY_MIGRATIONS);
await applyD1Migrations(env.HISTORY_2, env.HISTORY_MIGRATIONS);
await enforcePlatformLimits();

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  expect(takeBreaches(), "Cloudflare's limits that were passed").toEqual([]);
});
