import { applyD1Migrations, reset } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { afterEach, expect, vi } from "vitest";
import { forgetCached } from "../../directory/database.ts";
import { enforcePlatformLimits, takeBreaches } from "./platform-limits.ts";

// This runs before each file. Files share a workerd, so it deletes what the last one stored, and
// with that the alarms that could fire during this file's tests.
await reset();
forgetCached();
await applyD1Migrations(env.DIRECTORY, env.DIRECTORY_MIGRATIONS);
await applyD1Migrations(env.HISTORY, env.HISTORY_MIGRATIONS);
await enforcePlatformLimits();

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  expect(takeBreaches(), "Cloudflare's limits that were passed").toEqual([]);
});
