import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { build } from "../../scripts/build.ts";

/** Runs once before any test file: builds dist/, and gives the run a temporary folder of its own. */
export default async function setUp(project: TestProject): Promise<() => Promise<void>> {
  await build();
  project.onTestsRerun(build);

  // The name is short because Chromium puts a socket in here, whose path has a length limit.
  const folder = await mkdtemp(join(tmpdir(), "am-"));
  process.env.TMPDIR = folder;
  // Tests start the same programs hundreds of times. With this, Node compiles each of them once.
  process.env.NODE_COMPILE_CACHE = join(folder, "compiled");
  // A shared server stops with its test process, and may still be closing its files.
  return () => rm(folder, { recursive: true, force: true, maxRetries: 10 });
}
