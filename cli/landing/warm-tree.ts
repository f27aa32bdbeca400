import { existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { GitError, type GitOptions, git, gitAgrees, gitFields, runGit } from "../system/git.ts";
import { logFailure } from "../system/log.ts";
import type { Destination, Queue, Request } from "./queue.ts";
import { NO_HOOKS, ONLINE } from "./target.ts";

/** Overrides the settings that would hide files from the check, or start work that outlives us. */
const PLAIN = [
  "core.sparseCheckout=false",
  "core.fsmonitor=false",
  "submodule.recurse=false",
  "rerere.enabled=false",
  "maintenance.auto=false",
].flatMap((setting) => ["-c", setting]);

/** The clone's worktree in which requests are merged and checked. It never has a branch out. */
export class WarmTree {
  readonly path: string;
  readonly #destination: Destination;
  readonly #options: GitOptions;

  constructor({ folder, destination }: Queue) {
    this.path = join(folder, "tree");
    this.#destination = destination;
    // If a check deletes `.git`, git must not go on to reset a repository further up.
    this.#options = { ...ONLINE, env: { ...ONLINE.env, GIT_CEILING_DIRECTORIES: folder } };
  }

  git(...args: string[]): Promise<string> {
    return git(this.path, [...NO_HOOKS, ...PLAIN, ...args], this.#options);
  }

  /** Leaves just this commit's files and the ignored ones. A tree that is damaged is made anew. */
  async reset(commit: string, keepIgnored = true): Promise<void> {
    const attempt = async () => {
      await this.git("checkout", "--quiet", "--force", "--detach", commit);
      await this.git("clean", "--quiet", keepIgnored ? "-ffd" : "-ffdx");
    };
    try {
      if (existsSync(this.path)) return await attempt();
    } catch (error) {
      logFailure("Resetting the landing worktree", error);
    }
    rmSync(this.path, { recursive: true, force: true });
    const add = ["worktree", "add", "-ff", "--detach", "--no-checkout", this.path, commit];
    await git(this.#destination.clone, [...NO_HOOKS, ...PLAIN, ...add], ONLINE);
    await attempt();
  }

  /** Brings in what the commit only points to. */
  async updateSubmodulesAndLfs(keepIgnored: boolean): Promise<void> {
    if (existsSync(join(this.path, ".gitmodules"))) {
      const clean = `git clean --quiet ${keepIgnored ? "-ffd" : "-ffdx"}`;
      await this.git("submodule", "update", "--init", "--recursive", "--force", "--checkout");
      await this.git("submodule", "foreach", "--recursive", clean);
    }
    const usesLfs = ["grep", "--quiet", "-E", "^[^#]*filter=lfs", "--", "*.gitattributes"];
    if (await gitAgrees(this.path, usesLfs, this.#options)) await this.git("lfs", "pull");
  }

  /** Merges a request into `head`, which is checked out. Gives the new one, or what conflicts. */
  async merge(head: string, { branch, commit }: Request): Promise<string | string[]> {
    const message = `Merge branch '${branch}' into ${this.#destination.target}`;
    try {
      await this.git("merge", "--quiet", "--ff", "--no-edit", "--no-stat", "-m", message, commit);
    } catch (error) {
      const unmerged = ["diff", "-z", "--name-only", "--diff-filter=U"];
      const files = await gitFields(this.path, unmerged, this.#options);
      await this.reset(head);
      if (files.length > 0) return files;
      throw error;
    }
    return this.git("rev-parse", "HEAD");
  }

  /** Fast-forwards the target to `commit`, if it is still at `tip`. Gives git's words if it fails. */
  async push(tip: string, commit: string): Promise<string | undefined> {
    const { remote, target } = this.#destination;
    await this.git("merge-base", "--is-ancestor", tip, commit);
    try {
      if (remote) await this.#pushTo(remote, `refs/heads/${target}`, tip, commit);
      else await this.#moveLocally(`refs/heads/${target}`, tip, commit);
      return undefined;
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      return error.stderr.replace(/^.*AGENT_MAIL_BYPASS.*\n/m, "") || error.message;
    }
  }

  async #pushTo(remote: string, ref: string, tip: string, commit: string): Promise<void> {
    const url = await this.git("remote", "get-url", "--push", "--", remote);
    // A relative path starts at the clone, and not here.
    const isRelative = url.startsWith(".");
    const to = isRelative ? resolve(this.#destination.clone, url) : remote;
    // The lease forces nothing, as `commit` contains `tip`. It keeps us from bringing back commits
    // that someone has just taken off the target.
    const only = [
      `--force-with-lease=${ref}:${tip}`,
      "--no-follow-tags",
      "--no-recurse-submodules",
    ];
    // The guard would judge the whole batch as the runner's. Each request has been judged already.
    const env = { ...this.#options.env, AGENT_MAIL_BYPASS: "1" };
    await runGit(this.path, ["push", ...only, "--", to, `${commit}:${ref}`], { ...ONLINE, env });
    if (isRelative) await this.git("update-ref", ref.replace("heads", `remotes/${remote}`), commit);
  }

  /** Git updates a checkout of the target only if that overwrites nothing. */
  async #moveLocally(ref: string, tip: string, commit: string): Promise<void> {
    const checkout = await this.git("for-each-ref", "--format=%(worktreepath)", ref);
    const safely = ["--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash"];
    if (checkout) await git(checkout, [...NO_HOOKS, "merge", ...safely, commit], ONLINE);
    else await this.git("update-ref", "-m", "agent-mail land", ref, commit, tip);
  }
}
