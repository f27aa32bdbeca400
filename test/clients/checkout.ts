import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { TestServer } from "../support/server.ts";
import { newWorkplace } from "../support/workplace.ts";
import { type ClientName, Session, type SessionOptions } from "./driver/session.ts";

/**
 * For one test: a repository with these files, in which `init` has run and all is committed. With
 * `released`, it has the files that the first release's `init` wrote.
 */
export async function newCheckout(
  server: TestServer,
  files: Record<string, string> = {},
  { released = false } = {},
) {
  const workplace = await newWorkplace(server);
  const { user, repo } = workplace;
  await workplace.write(files);
  if (released) {
    await workplace.write(JSON.parse(await readFile("test/stored-data/init-0.1.0.json", "utf8")));
  } else {
    const init = await user.run(["init", "claude", "codex", "gemini"], { cwd: repo });
    expect(init).toMatchObject({ code: 0 });
  }
  await user.git(repo, "add", "--all");
  await user.git(repo, "commit", "--quiet", "--message", "Set up");

  return {
    ...workplace,
    contentOf: (name: string) => readFile(join(repo, name), "utf8"),
    /** Starts a real client, which is killed when the test ends. */
    async start(client: ClientName, options: SessionOptions & { cwd?: string } = {}) {
      const session = await Session.start(client, user, options.cwd ?? repo, options);
      onTestFinished(() => session.dispose());
      return session;
    },
  };
}
