import { describe, expect, it } from "vitest";
import { client, keyFor, profile, projectWith, refused, unique } from "../support/api.ts";

const APP = "git@github.com:team/app.git";
const [FIRST, OTHER_FIRST] = ["a".repeat(40), "b".repeat(40)];

async function workspace() {
  const admin = await keyFor({ workspace: unique("ws"), role: "admin" });
  async function join(path, remote, rest = {}) {
    const { project, maybe_also } = await admin.rest("join_checkout", { path, remote, ...rest });
    return { slug: project?.slug, maybe_also };
  }
  const start = (agent_name, human_key, git_remote) =>
    admin.rest("macro_start_session", { ...profile, agent_name, human_key, git_remote });
  const reserve = (agent_name, path) =>
    admin.mcp("file_reservation_paths", { project_key: APP, agent_name, paths: [path] });
  const nameOf = async (path) => (await reserve("Ada", path)).granted[0].path_pattern;
  return { admin, join, start, reserve, nameOf };
}

describe("a new checkout", () => {
  it.each([
    ["an SSH alias", "git@work:team/app", {}],
    ["an alias made from the host", "git@github.com-work:team/app.git", {}],
    ["a proxy on its machine", "http://127.0.0.1:4711/git/team/app", {}],
    ["a proxy that repeats the host", "https://proxy.corp.com/github.com/team/app", {}],
    ["Bitbucket's /scm/ form", "https://github.com/scm/team/app.git", {}],
    ["a mirror", "https://git.corp.com/team/app", { first_commit: FIRST }],
    ["a fork", "git@github.com:me/app.git", { other_remotes: [APP, "ext::helper x"] }],
  ])("joins its repository's project through %s", async (_, remote, facts) => {
    const { join, admin } = await workspace();
    const { slug } = await join("/a/app", APP, { first_commit: FIRST });

    expect(await join("/b/app", remote, facts)).toEqual({ slug, maybe_also: [] });
    expect((await admin.rest("project_status", { project_key: remote })).slug).toBe(slug);
  });

  it.each([
    ["a template's copy", "git@github.com:team/blog", { first_commit: FIRST }, true],
    ["another owner's copy", "git@github.com:you/app", { first_commit: FIRST }, true],
    ["a copy that pulls from it", "git@github.com:team/blog", { other_remotes: [APP] }, true],
    ["the same path on another host", "git@gitlab.com:team/app", {}, true],
    ["another history", "git@work:team/app", { first_commit: OTHER_FIRST }, false],
    ["another group", "git@github.com:big/team/app", {}, false],
  ])("stays apart as %s, and says if it is in doubt", async (_, remote, facts, inDoubt) => {
    const { join } = await workspace();
    const app = await join("/a/app", APP, { first_commit: FIRST });
    const other = await join("/b/other", remote, facts);

    expect(other.slug).not.toBe(app.slug);
    expect(other.maybe_also).toEqual(inDoubt ? [app.slug] : []);
  });

  it("is found by a clone of the upstream, when the fork came first", async () => {
    const { join } = await workspace();
    const fork = await join("/a/app", "git@github.com:me/app", { other_remotes: [APP] });
    expect(await join("/b/app", APP)).toEqual(fork);
  });

  it("makes no project unless asked to, and a look changes nothing", async () => {
    const { join, admin } = await workspace();
    expect((await join("/a/app", APP, { create: false })).slug).toBeUndefined();
    expect((await admin.rest("find_checkout", { path: "/a/app", remote: APP })).project).toBeNull();
    expect((await admin.rest("list_projects")).result).toEqual([]);
  });

  it("joins by an alias or a sub-folder's path for a caller with no command too", async () => {
    const { start } = await workspace();
    const { slug } = (await start("Ada", "/x/mono", APP)).project;

    expect((await start("Bo", "/y/mono", "git@work:team/app")).project.slug).toBe(slug);
    expect((await start("Cy", "/x/mono/pkg")).project).toMatchObject({
      slug,
      warnings: [expect.stringContaining('put "pkg/" in front')],
    });
  });
});

describe("a checkout that remembers its project", () => {
  const RENAMED = "git@github.com:team/shop.git";

  it("keeps it through a rename, and new clones follow", async () => {
    const { join } = await workspace();
    const app = await join("/a/app", APP);
    const memory = { remembered: app.slug, remembered_remote: APP };

    expect(await join("/a/app", RENAMED, memory)).toEqual(app);
    expect(await join("/b/shop", RENAMED)).toEqual(app);
  });

  it("stays when the new name has made a project, until the two are joined", async () => {
    const { join, admin } = await workspace();
    const app = await join("/a/app", APP);
    const shop = await join("/b/shop", RENAMED);
    await join("/c/shop", RENAMED);

    expect(await join("/a/app", RENAMED, { remembered: app.slug, remembered_remote: APP })).toEqual(
      {
        slug: app.slug,
        maybe_also: [shop.slug],
      },
    );
    expect(await join("/b/shop", RENAMED, { move_to: app.slug })).toEqual(app);
    const memory = { remembered: shop.slug, remembered_remote: RENAMED };
    expect(await join("/c/shop", RENAMED, memory)).toEqual(app);
    for (const project_key of ["/b/shop", "/c/shop"]) {
      expect((await admin.rest("project_status", { project_key })).slug).toBe(app.slug);
    }
  });

  it("can leave it, and does not take another repository's for it", async () => {
    const { join, admin } = await workspace();
    const app = await join("/a/app", APP, { first_commit: FIRST });
    await join("/b/shop", RENAMED, { remembered: app.slug });

    expect((await join("/b/shop", RENAMED, { move_out: true })).slug).toBe("github-com-team-shop");
    const stranger = { remembered: app.slug, first_commit: OTHER_FIRST };
    expect((await join("/c/x", "git@github.com:x/x", stranger)).slug).toBe("github-com-x-x");
    const scoped = await keyFor({ project: app.slug }, admin);
    await refused(scoped.rest("join_checkout", { remote: APP, move_out: true }), "FORBIDDEN");
  });
});

describe("a path", () => {
  it.each([
    ["/x/mono", "/x/mono/pkg"],
    ["/x/mono/pkg", "/x/mono"],
  ])("has one name when agents start at %s and then %s", async (first, second) => {
    const { start, reserve, nameOf } = await workspace();
    await start("Ada", first, APP);
    await start("Bo", second, APP);

    expect(await nameOf("/x/mono/pkg/src/a.ts")).toBe("pkg/src/a.ts");
    expect((await reserve("Bo", "/x/mono/pkg/src/a.ts")).granted).toEqual([]);
  });

  it("starts at a nested checkout once the command has named it, and not after its removal", async () => {
    const { admin, join, start, reserve, nameOf } = await workspace();
    await start("Ada", "/x/mono", APP);
    const inWorktree = "/x/mono/.claude/worktrees/w1/src/a.ts";
    await refused(reserve("Ada", inWorktree), "INVALID_ARGUMENT", "worktree");
    await start("Bo", "/x/mono/.claude/worktrees/w1", APP);
    await join("/x/mono/second", APP);

    expect(await nameOf(inWorktree)).toBe("src/a.ts");
    expect(await nameOf("/x/mono/second/b.ts")).toBe("b.ts");
    await admin.rest("remove_project_alias", {
      project_key: "/x/mono/second",
      path: "/x/mono/second/",
    });
    expect(await nameOf("/x/mono/second/b.ts")).toBe("second/b.ts");
  });

  it.each([
    ["/workspaces/app/src/a.ts", "outside every known checkout"],
    ["/app/src/a.ts", "outside every known checkout"],
    [".worktrees/fix/a.ts", "worktree"],
    ["src/b.ts:10-20", "line numbers"],
    ["src/b.ts#L10-L20", "line numbers"],
    ["src/b.ts(10,5)", "line numbers"],
    ["src/b.py::test_it", "a name from the code"],
    ["@src/b.ts", "an @"],
    ["`src/b.ts`", "quotes"],
    ["[b](src/b.ts)", "Markdown link"],
    ["src/b.ts (new)", "a remark"],
    ["src/b.ts ", "spaces"],
    ["file:///x/mono/src/b.ts", "file://"],
    ["src/a.ts, src/b.ts", "several paths"],
  ])("%j is refused with its cause", async (path, cause) => {
    const { ada } = await projectWith("ada");
    await refused(ada.reserve([path]), "INVALID_ARGUMENT", cause);
  });

  it("that only looks decorated is taken with ./ in front, and released without", async () => {
    const { ada } = await projectWith("ada");
    const plain = [
      "/src/a.ts",
      "node_modules/@types/a.d.ts",
      "app/(shop)/[id]/page.tsx",
      "port://80",
    ];
    expect((await ada.reserve(["./@types/a.d.ts", ...plain])).granted).toHaveLength(5);
    expect(await ada.call("release_file_reservations", { paths: ["@types/a.d.ts"] })).toMatchObject(
      {
        released: 1,
      },
    );
  });

  it("that is held under a pattern is not released, and the pattern is named", async () => {
    const { ada } = await projectWith("ada");
    await ada.reserve(["src/api/**"]);
    const { skipped } = await ada.call("release_file_reservations", { paths: ["src/api/a.ts"] });
    expect(skipped).toEqual([
      { path: "src/api/a.ts", reason: "held under another pattern", held_as: "src/api/**" },
    ]);
  });
});

it("gives a model no admin rights, and lets no session act as the overseer", async () => {
  const { admin, slug } = await projectWith("ada");
  const as = (kind) => client(admin.token, { "X-Agent-Mail-Caller": kind });
  const mail = {
    project_key: slug,
    sender_name: "overseer",
    to: ["ada"],
    subject: "Hi",
    body_md: "Hi",
  };

  for (const via of ["mcp", "rest"]) {
    expect((await as("model")[via]("health_check")).role).toBe("write");
    await refused(as("model")[via]("delete_project", { project_key: slug }), "FORBIDDEN");
    for (const kind of ["model", "session"]) {
      await refused(as(kind)[via]("send_message", mail), "FORBIDDEN", "the human");
    }
  }
  expect((await as("session").rest("health_check")).role).toBe("admin");
  expect((await (await admin.http("/v1/health?caller=model")).json()).role).toBe("write");
  await refused(as("modle").rest("health_check"), "INVALID_ARGUMENT");
});
