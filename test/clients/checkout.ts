import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { TestServer } from "../support/server.ts";
import { newWorkplace } from "../support/workplace.ts";
import { type ClientName, Session, type SessionOptions } from "./driver/session.ts";

/**
 * For one test: a repository with these files, all committed. `start` runs `init` for its client.
 * With `released`, the repository has the files that an earlier `init` committed, and it does not.
 */
export async function newCheckout(
  server: TestServer,
  files: Record<string, string> = {},
  { released }: { released?: "0.1.0" | "committed" } = {},
) {
  const workplace = await newWorkplace(server);
  const { user, repo } = workplace;
  await workplace.write(files);
  if (released) {
    const fixture = await readFile(`test/stored-data/init-${released}.json`, "utf8");
    await workplace.write(JSON.parse(fixture));
  }
  await user.git(repo, "add", "--all");
  await user.git(repo, "commit", "--quiet", "--allow-empty", "--message", "Set up");

  return {
    ...workplace,
    contentOf: (name: string) => readFile(join(repo, name), "utf8"),
    /** Starts a real client, which is killed when the test ends. */
    async start(client: ClientName, options: SessionOptions & { cwd?: string } = {}) {
      const session = await Session.start(client, user, options.cwd ?? repo, {
        init: !released && { cwd: repo },
        ...options,
      });
      onTestFinished(() => session.dispose());
      return session;
    },
  };
}
