import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export type Files = Record<string, string | Uint8Array>;

/** What git needs to commit, with none of the machine's settings. */
export const GIT_ENV = {
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

export function workingTree(top: string) {
  const gitWith = (env: NodeJS.ProcessEnv, ...args: string[]) =>
    execFileSync("git", args, {
      cwd: top,
      env: { PATH: process.env.PATH, ...GIT_ENV, ...env },
      encoding: "utf8",
      stdio: "pipe",
    });
  const git = (...args: string[]) => gitWith({}, ...args);
  const read = (path: string) => readFileSync(join(top, path), "utf8");
  function write(files: Files): void {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(top, path)), { recursive: true });
      writeFileSync(join(top, path), content);
    }
  }
  function commit(files: Files = {}): void {
    write(files);
    git("add", "--all");
    git("commit", "--quiet", "--allow-empty", "--message", crypto.randomUUID());
  }
  return { top, git, gitWith, read, write, commit };
}

export type WorkingTree = ReturnType<typeof workingTree>;

/** A bare repository in a folder of its own, whose `main` has these files, if there are any. */
export function newOrigin(files?: Files) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "agent-mail-clones-")));
  const url = `file://${folder}/origin.git`;
  const { git } = workingTree(folder);
  git("init", "--bare", "--template=", "--initial-branch=main", "origin.git");
  function clone(name: string, ...flags: string[]): WorkingTree {
    git("clone", "--template=", ...flags, url, name);
    return workingTree(join(folder, name));
  }
  if (files) {
    const first = clone(".first");
    first.commit(files);
    first.git("push", "origin", "HEAD:main");
  }
  return {
    folder,
    url,
    clone,
    [Symbol.dispose]: () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }),
  };
}
