import { describe, expect, it } from "vitest";
import { client, keyFor, profile, projectWith, range, refused, unique } from "../support/api.ts";
import { clientFor } from "../support/requests.ts";

async function workspace() {
  const admin = await keyFor({ workspace: unique("ws"), role: "admin" });
  return {
    admin,
    ensure: (human_key, git_remote) => admin.rest("ensure_project", { human_key, git_remote }),
    slugOf: async (project_key, connection = admin) =>
      (await connection.mcp("project_status", { project_key })).slug,
  };
}

const APP = "git@github.com:Team/App.git";
const OTHER = "https://github.com/team/other";

describe("project keys", () => {
  it.each([
    [
      "srv-my-app-v2",
      ["/srv/My App_v2", "/srv/x/../My App_v2/", "/srv//My App_v2", "SRV-my-app-v2"],
    ],
    ["c-work-app", ["C:\\work\\app", "c:/Work/App/", "\\\\?\\C:\\work\\app"]],
    ["host-share-app", ["\\\\host\\share\\app", "//host/share/app"]],
    ["caf", ["/café", "/cafe\u0301"]],
    ["backend", ["Backend", " backend "]],
    [
      "github-com-team-app",
      [
        APP,
        "https://me:secret@github.com/team/app/",
        "ssh://git@ssh.github.com:443/team/app.git",
        "github.com/team/app",
      ],
    ],
    [
      "dev-azure-com-org-proj-git-app",
      ["git@ssh.dev.azure.com:v3/org/proj/app", "https://org@dev.azure.com/org/proj/_git/app"],
    ],
    ["box-app", ["me@box:app.git", "ssh://box/app"]],
  ])("%s is one project however it is spelt", async (slug, spellings) => {
    const { ensure, slugOf } = await workspace();
    const first = await ensure(spellings[0]);

    expect(first.slug).toBe(slug);
    for (const spelling of spellings) expect(await ensure(spelling)).toEqual(first);
    expect(await slugOf(first.human_key)).toBe(slug);
  });

  it.each([
    ["/a/my-app", "/a/my/app"],
    ["/a/日本", "/a/é"],
    ["/srv/app", "/srv/App"],
    ["日本", "中国"],
  ])("%s and %s are two projects", async (one, another) => {
    const { ensure, slugOf } = await workspace();
    const first = await ensure(one);
    await refused(slugOf(another), "NOT_FOUND", `Project '${another}' not found`);
    const second = await ensure(another);

    expect(second.slug).toMatch(new RegExp(`^${first.slug}-[0-9a-f]{8}$`));
    expect([await slugOf(one), await slugOf(another)]).toEqual([first.slug, second.slug]);
  });

  it("finds a project by any plain name with its slug", async () => {
    const { ensure, slugOf } = await workspace();
    await ensure("/my/backend");

    expect(await slugOf("My Backend")).toBe("my-backend");
  });

  it.each([
    ["src/app", "absolute"],
    [".", "absolute"],
    ["~/app", "absolute"],
    ["YOUR_PROJECT", "placeholder"],
    ["  ", "cannot be empty"],
    ["https://me:secret@host", "names no host and repository"],
  ])("refuses %j", async (key, fragment) => {
    await refused((await workspace()).ensure(key), "INVALID_ARGUMENT", fragment);
  });

  it.each([
    "https://me:secret@example.com/team/app.git",
    "me:secret@example.com/team/app",
    "me:secret@example.com:team/app",
  ])("drops the credentials of %s", async (remote) => {
    const { ensure } = await workspace();

    expect((await ensure("/srv/app", remote)).human_key).toBe("example.com/team/app");
  });

  it.each([
    "https://me:12/secret@example.com/team/app",
    "me:a/secret@example.com/team/app",
    "me:secret@host",
  ])("refuses %s, whose password would pass for a path, and does not repeat it", async (remote) => {
    const { ensure } = await workspace();
    const { code, message } = await ensure("/srv/app", remote).catch((error) => error);

    expect(code).toBe("INVALID_ARGUMENT");
    expect(message).not.toContain("secret");
  });

  it("keeps an @ in the path of a remote that has a user", async () => {
    const { ensure } = await workspace();

    expect((await ensure("me@example.com:@team/app")).human_key).toContain("team/app");
  });

  it("makes one project when many agents start at once", async () => {
    const { ensure, admin } = await workspace();
    await Promise.all(range(12).map((index) => ensure("/srv/app", index % 2 ? APP : undefined)));
    await Promise.all(range(6).map((index) => ensure(`/clone/${index}`, OTHER)));

    expect((await admin.rest("list_projects")).result).toHaveLength(2);
  });
});

describe("checkouts of one repository", () => {
  it("meet in one project, apart from another repository in a folder of the same name", async () => {
    const { ensure, slugOf } = await workspace();
    const posix = await ensure("/home/me/app", APP);
    const windows = await ensure("C:\\src\\app", "https://github.com/team/app");
    const other = await ensure("/home/you/app", OTHER);

    expect(windows).toEqual(posix);
    expect(other.id).not.toBe(posix.id);
    expect(await slugOf("c:/src/app")).toBe(posix.slug);
    expect(await ensure("/home/me/app")).toEqual(posix);
  });

  it("adopt the project that the path already has", async () => {
    const { ensure } = await workspace();
    const before = await ensure("/srv/app");

    expect(await ensure("/srv/app", APP)).toEqual(before);
    expect(await ensure("/other/clone", APP)).toEqual(before);
  });

  it.each([undefined, APP])("meet the checkout that they were cloned from (%s)", async (remote) => {
    const { ensure, slugOf } = await workspace();
    const origin = await ensure("/srv/app", remote);

    expect(await ensure("/srv/clone", "/srv/app")).toEqual(origin);
    expect(await slugOf("/srv/clone")).toBe(origin.slug);
    expect(await ensure("/srv/app", APP)).toEqual(origin);
  });

  it("keep their plain name from a later path with that slug", async () => {
    const { ensure, slugOf } = await workspace();
    const named = await ensure("backend", APP);
    const later = await ensure("/backend");

    expect(await slugOf("backend")).toBe(named.slug);
    expect(await slugOf(later.slug)).toMatch(/^backend-[0-9a-f]{8}$/);
  });

  it("make a path ambiguous when two repositories claim it, until an admin removes one", async () => {
    const { ensure, slugOf, admin } = await workspace();
    const app = await ensure("/workspace", APP);
    const other = await ensure("/workspace", OTHER);
    const both = `'${app.slug}' and '${other.slug}'`;

    expect(other.warnings).toEqual([expect.stringContaining(both)]);
    await refused(slugOf("/workspace"), "AMBIGUOUS_PROJECT", both);
    await refused(ensure("/workspace"), "AMBIGUOUS_PROJECT", both);
    expect(
      await slugOf("/workspace", client(admin.token, { "X-Agent-Mail-Project": other.slug })),
    ).toBe(other.slug);

    const alias = { project_key: app.slug, path: "/workspace" };
    expect(await admin.rest("remove_project_alias", alias)).toEqual({ removed: true });
    expect(await slugOf("/workspace")).toBe(other.slug);
  });
});

describe.each(["key", "header", "address"])("a connection pinned by its %s", (how) => {
  async function pinned() {
    const made = await workspace();
    const { slug } = await made.ensure("/srv/app");
    await made.ensure("/srv/other");
    const { token } = made.admin;
    const plain = client(token);
    const connection = {
      key: () => keyFor({ project: slug }, made.admin),
      header: () => client(token, { "X-Agent-Mail-Project": slug }),
      address: () => clientFor((path, init) => plain.http(`${path}?project=${slug}`, init), token),
    };
    return { ...made, slug, connection: await connection[how]() };
  }

  it("needs no project_key, and takes any checkout path for its project", async () => {
    const { connection, slugOf, slug, admin } = await pinned();
    const session = await connection.mcp("macro_start_session", {
      human_key: "/home/me/clone",
      ...profile,
      file_reservation_paths: ["/home/me/clone/src/a.ts"],
    });

    expect(session.project.slug).toBe(slug);
    expect(session.file_reservations.granted[0].path_pattern).toBe("src/a.ts");
    expect(await slugOf(undefined, connection)).toBe(slug);
    expect((await admin.rest("list_projects")).result).toHaveLength(2);
  });

  it("refuses a key that names another project", async () => {
    const { connection, slugOf } = await pinned();

    for (const key of ["/srv/other", "srv-other", "unknown"]) {
      await refused(
        slugOf(key, connection),
        how === "key" ? "FORBIDDEN" : "INVALID_ARGUMENT",
        "pinned",
      );
    }
  });
});

it("makes the pinned project on the first session, and otherwise asks for a project", async () => {
  const { admin, slugOf } = await workspace();
  const connection = client(admin.token, { "X-Agent-Mail-Project": APP });

  await refused(slugOf(undefined), "INVALID_ARGUMENT", "project_key is required");
  await refused(slugOf(undefined, connection), "NOT_FOUND");
  await connection.mcp("macro_start_session", profile);
  expect(await slugOf(APP)).toBe("github-com-team-app");
});

it("makes no project or alias for a session whose paths are refused", async () => {
  const { shared, path } = await projectWith();
  const git_remote = "git@host.test:team/app.git";
  const start = (human_key, file_reservation_paths, args = {}) =>
    shared.rest("macro_start_session", { ...profile, human_key, file_reservation_paths, ...args });
  const before = await shared.rest("list_projects");

  await refused(start("/home/ada/app", ["../a.ts"]), "INVALID_ARGUMENT", "../a.ts");
  await refused(start(path, ["/home/bo/a.ts"], { git_remote }), "INVALID_ARGUMENT", "/home/bo");
  expect(await shared.rest("list_projects")).toEqual(before);

  await start("/home/ada/app", ["/home/ada/app/a.ts"], { git_remote });
  const { file_reservations } = await start(git_remote, ["/home/ada/app/b.ts"]);
  expect(file_reservations.granted).toMatchObject([{ path_pattern: "b.ts" }]);
});

it("keeps a repository in one project from before it has a remote until after", async () => {
  const { ensure, slugOf } = await workspace();
  const { slug } = await ensure("/src/app");

  expect((await ensure("/src/app-fix", "/src/app")).slug).toBe(slug);
  expect((await ensure("/src/app", APP)).slug).toBe(slug);
  for (const key of ["/src/app", "/src/app-fix", APP]) expect(await slugOf(key)).toBe(slug);
});
