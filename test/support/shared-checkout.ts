import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "vitest";
import { type ClientOptions, working } from "./fake-client.ts";
import type { TestServer } from "./server.ts";
import { newWorkplace } from "./workplace.ts";

/** Ada and Bo, at work in one checkout that has a few committed files. The options are Bo's. */
export async function sharedCheckout(server: TestServer, options: ClientOptions = {}) {
  const place = await newWorkplace(server);
  const { user, repo } = place;
  await place.write({ ".gitignore": "*.log\n" });
  await place.stage(["a.ts", "b.ts", "src/c.ts", "package-lock.json"]);
  await user.git(repo, "commit", "--quiet", "--message", "Files");
  const [ada, bo] = await Promise.all([
    working(place, "Ada", { relayed: true }),
    working(place, "Bo", { relayed: true, ...options }),
  ]);
  const state = join(user.home, ".local/state/agent-mail");
  return {
    ...place,
    place,
    ada,
    bo,
    copiesFolder: join(state, "recovery"),
    log: () => readFile(join(state, "agent-mail.log"), "utf8").catch(() => ""),
    git: (...args: string[]) => user.git(repo, ...args),
    contentOf: (path: string) => readFile(join(repo, path), "utf8"),
    /** Runs `agent-mail recover` with no server, and gives what it printed. */
    async recover(...args: string[]): Promise<string> {
      const env = { AGENT_MAIL_URL: undefined, AGENT_MAIL_TOKEN: undefined };
      const { code, stdout, stderr } = await user.run(["recover", ...args], { cwd: repo, env });
      expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
      return stdout;
    },
  };
}

/** The command that a refusal suggests, if it has one. */
export function suggestionIn(refusal: string): string | undefined {
  return /^[A-Z].*?: (git .*)$/m.exec(refusal.replace("Agent Mail refused this: ", ""))?.[1];
}
