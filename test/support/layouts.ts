import { mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import * as fc from "fast-check";
import type { User } from "./cli.ts";
import type { Workplace } from "./workplace.ts";

/** Git's name for each file, and the other paths in a checkout that lead to it. */
export const FILES: Record<string, string[]> = {
  "AGENTS.md": ["CLAUDE.md", "docs/agents.md"],
  "src/a.ts": ["packages/ui/shared/a.ts"],
  "packages/ui/x.ts": ["ui/x.ts"],
  "packages/ui/src/a.ts": ["ui/src/a.ts"],
  "@types/env.d.ts": [],
  "vendor/lib/src/core.ts": ["core.ts"],
};

const LINKS = {
  "CLAUDE.md": "AGENTS.md",
  "docs/agents.md": "../CLAUDE.md",
  "packages/ui/shared": "../../src",
  ui: "packages/ui",
  "core.ts": "vendor/lib/src/core.ts",
};

const LOCAL = ["-c", "protocol.file.allow=always"];

/** Fills the workplace's repository with packages, links and a submodule. */
export async function furnishRepository({ user, repo, write }: Workplace): Promise<void> {
  const library = await user.repository("library");
  await write({ "src/core.ts": "core\n", "src/free.ts": "free\n" }, library);
  await user.git(library, "add", "--all");
  await user.git(library, "commit", "--quiet", "--message", "Library");
  await user.git(repo, ...LOCAL, "submodule", "--quiet", "add", library, "vendor/lib");
  const own = Object.keys(FILES).filter((name) => !name.startsWith("vendor/"));
  await write(Object.fromEntries([...own, "free.ts"].map((name) => [name, `${name}\n`])));
  await write({ ".gitignore": ".claude/worktrees\nnested\n" });
  await mkdir(join(repo, "docs"));
  for (const [name, target] of Object.entries(LINKS)) await symlink(target, join(repo, name));
  await user.git(repo, "add", "--all");
  await user.git(repo, "commit", "--quiet", "--message", "Files");
}

async function clone({ user, repo }: Workplace, name: string, remote?: string): Promise<string> {
  const path = join(user.home, name);
  await user.git(user.home, ...LOCAL, "clone", "--quiet", "--recurse-submodules", repo, path);
  if (remote) await user.git(path, "remote", "set-url", "origin", remote);
  return path;
}

async function worktree({ user, repo }: Workplace, path: string): Promise<string> {
  await user.git(repo, "worktree", "add", "--quiet", "--detach", path);
  await user.git(path, ...LOCAL, "submodule", "--quiet", "update", "--init");
  return path;
}

const pathOf = ({ remote }: Workplace): string => new URL(remote).pathname.slice(1);

/** The ways to get another checkout of the workplace's repository. */
export const CHECKOUTS: Record<string, (place: Workplace) => Promise<string>> = {
  "a clone of the folder": (place) => clone(place, "copy"),
  "a clone by an SSH alias": (place) => clone(place, "alias", `git@work:${pathOf(place)}`),
  "a clone by a proxy": (place) =>
    clone(place, "proxied", `https://git.corp.example/scm/${pathOf(place)}`),
  async "a fork"(place) {
    const path = await clone(place, "fork", place.remote.replace("/team/", "/me/"));
    await place.user.git(path, "remote", "add", "upstream", place.remote);
    return path;
  },
  "a worktree beside it": (place) => worktree(place, join(place.user.home, "beside")),
  "a worktree inside it": (place) => worktree(place, join(place.repo, ".claude/worktrees/w1")),
  "a worktree in any folder": (place) => worktree(place, join(place.repo, "nested/two")),
  async "a link to it"({ user, repo }) {
    await symlink(repo, join(user.home, "link"));
    return join(user.home, "link");
  },
};

export const someCheckouts = fc.shuffledSubarray(Object.keys(CHECKOUTS), {
  minLength: 2,
  maxLength: 2,
});

/** Starts `agent-mail hook mcp` in a folder, as a coding agent's client does. */
export async function openBridge(user: User, cwd: string, env = {}) {
  const { Client } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client({ name: "test", version: "1" });
  const all = { ...user.env, ...env } as Record<string, string>;
  await client.connect(
    new StdioClientTransport({ command: "agent-mail", args: ["hook", "mcp"], env: all, cwd }),
  );
  return {
    async call(name: string, args: Record<string, unknown>) {
      const { isError, content } = await client.callTool({ name, arguments: args });
      return { refused: isError === true, text: JSON.stringify(content) };
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}
