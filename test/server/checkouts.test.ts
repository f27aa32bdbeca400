import { once } from "node:events";
import { rename, symlink } from "node:fs/promises";
import { createServer, request } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { findCheckout } from "../../cli/checkout/checkout.ts";
import { ProjectFiles } from "../../cli/checkout/files.ts";
import { resolvePatterns } from "../../cli/checkout/patterns.ts";
import { AgentMail } from "../../client/index.ts";
import { CHECKOUTS, furnishRepository, openBridge } from "../support/layouts.ts";
import { replaced, startProxy } from "../support/proxy.ts";
import { sharedServer } from "../support/shared-server.ts";
import { PATIENTLY } from "../support/team.ts";
import { newWorkplace, type Workplace } from "../support/workplace.ts";

const server = await sharedServer();
const admin = () => new AgentMail({ url: server.url, token: server.rootToken });

async function projectOf({ user }: Workplace, cwd: string): Promise<string> {
  return JSON.parse((await user.run(["call", "project_status"], { cwd })).stdout).slug;
}

it("names each path as git does, or says why it can't", async () => {
  const place = await newWorkplace(server);
  const { user, repo } = place;
  await furnishRepository(place);
  const files = new ProjectFiles(await findCheckout(repo));
  const worktree = await CHECKOUTS["a worktree inside it"]?.(place);
  await user.repository("my app/nested/stranger");
  await symlink(user.home, join(repo, "out"));
  await symlink("loop", join(repo, "loop"));
  const resolved = (path: string, folder = ".", typed = false) =>
    resolvePatterns(files, [path], { folder: join(repo, folder), typed }).catch((e) => e.message);

  for (const [path, expected, folder, typed] of [
    ["CLAUDE.md", ["CLAUDE.md", "AGENTS.md"]],
    ["docs/**", ["docs/**", "AGENTS.md"]],
    ["ui/**/*.ts", ["packages/ui/**/*.ts"]],
    ["ui/../new.ts", ["packages/new.ts"]],
    ["src/{a,b}.ts", ["src/{a,b}.ts"]],
    ["{ui,src}/b.ts", ["packages/ui/b.ts", "src/b.ts"]],
    ["*.css", ["*.css"]],
    [`${repo}/*.css`, ["/*.css"]],
    ["/packages/ui/new.ts", ["packages/ui/new.ts"]],
    ["@types/env.d.ts:3", ["./@types/env.d.ts"]],
    ["@src/a.ts:10-20", ["src/a.ts"]],
    ["port://80", ["port://80"]],
    [`${worktree}/src/new.ts`, ["src/new.ts"]],
    [".claude/worktrees/w1/vendor/lib/src/", ["vendor/lib/src/"]],
    ["x.ts", ["packages/ui/x.ts"], "packages/ui"],
    ["packages/ui/new.ts", ["packages/ui/new.ts"], "packages/ui"],
    ["./new.ts", ["packages/ui/new.ts"], "packages/ui"],
    ["new.ts", ["packages/ui/new.ts"], "packages/ui", true],
    ["new.ts", /could start at packages\/ui/, "packages/ui"],
    ["src/a.ts", /could start at packages\/ui/, "packages/ui"],
    ["packages/ui/x.ts", /where you typed it/, "packages/ui", true],
    ["out/notes.md", /not in this project's repository/],
    ["nested/stranger/a.ts", /not in this project's repository/],
    ["b/src/a.ts", /Write 'src\/a.ts'/],
    ["my app/src/**", /Write 'src\/\*\*'/],
    ["$PWD/src/new.ts", /Write 'src\/new.ts'/],
    ["%CD%\\AGENTS.md", /Write 'AGENTS.md'/],
    ["./b/src/a.ts", ["b/src/a.ts"]],
    ["b/new.ts", ["b/new.ts"]],
    ["my app/*.py", ["my app/*.py"]],
    ["loop", /leads to itself/],
  ] as const) {
    const wanted = expected instanceof RegExp ? expect.stringMatching(expected) : expected;
    expect.soft(await resolved(path, folder, typed), path).toEqual(wanted);
  }

  expect(await files.locate(`${worktree}/core.ts`)).toEqual({
    name: "vendor/lib/src/core.ts",
    names: ["vendor/lib/src/core.ts", "core.ts"],
    top: worktree,
    tree: `${worktree}/vendor/lib`,
  });
  expect(await files.locate("../library/src/core.ts")).toBeUndefined();
});

describe("a repository's project", () => {
  it("outlasts a new remote and a move, with or without a remote", async () => {
    const place = await newWorkplace(server);
    const { user, repo, remote, reserve, stage, tryGit } = place;
    await user.run(["guard", "install"], { cwd: repo });
    const slug = await projectOf(place, repo);
    await reserve("Bo", ["a.ts"]);
    await user.git(repo, "remote", "set-url", "origin", remote.replace(".git", "-renamed.git"));
    await stage(["a.ts"]);
    expect((await tryGit(["commit", "-qm", "Work"])).stderr).toContain("Bo holds a.ts");
    expect((await admin().call("project_status", { project_key: repo })).slug).toBe(slug);

    const local = await user.repository("local");
    const before = await projectOf(place, local);
    await rename(local, `${local} moved`);
    expect(await projectOf(place, `${local} moved`)).toBe(before);
  });

  it("is respected by the guard, which makes none, if it was renamed before it was remembered", async () => {
    const { user, repo, remote, reserve, stage, mail } = await newWorkplace(server);
    await mail.call("ensure_project", { human_key: repo, git_remote: remote });
    await reserve("Bo", ["a.ts"]);
    const renamed = remote.replace(".git", "-new.git");
    await user.git(repo, "remote", "set-url", "origin", renamed);
    await stage(["a.ts"]);

    const { code, stderr } = await user.run(["guard", "check"], { cwd: repo });
    expect([code, stderr]).toEqual([3, expect.stringContaining("agent-mail join")]);
    await expect(mail.call("project_status", { project_key: renamed })).rejects.toThrow(
      "not found",
    );
  });

  it("is in doubt for a copy under another name, until join settles it", async () => {
    const place = await newWorkplace(server);
    const { user, repo, remote } = place;
    const slug = await projectOf(place, repo);
    const cwd = join(user.home, "copy");
    await user.git(user.home, "clone", "--quiet", repo, cwd);
    await user.git(cwd, "remote", "set-url", "origin", remote.replace(".git", "-blog.git"));
    await user.git(cwd, "remote", "add", "template", remote);
    const said = async (...args: string[]) => Object.values(await user.run(args, { cwd })).join();

    expect(await said("agents")).toContain(`agent-mail join ${slug}'`);
    for (const args of [["doctor"], ["status"], ["reserve", "--as", "Cy", "a.ts"]]) {
      expect(await said(...args)).toContain(`agent-mail join ${slug}'`);
    }
    expect(await said("join", "--new")).toContain(`${slug}-blog, apart from ${slug}.`);
    expect(await said("doctor")).not.toContain("agent-mail join");
    await said("join", slug);
    expect(await projectOf(place, cwd)).toBe(slug);
  });

  it("stays a submodule's own where it already was, and its guard respects both", async () => {
    const place = await newWorkplace(server);
    const { user, repo, mail, reserve, stage } = place;
    await furnishRepository(place);
    const cwd = join(repo, "vendor/lib");
    expect(await projectOf(place, cwd)).toBe(await projectOf(place, repo));

    const git_remote = join(user.home, "library");
    const { slug } = await mail.call("ensure_project", { human_key: cwd, git_remote });
    expect(await projectOf(place, cwd)).toBe(slug);
    await user.run(["reserve", "--as", "Cy", "src/free.ts"], { cwd });
    await reserve("Bo", ["vendor/lib/**"]);
    await stage(["src/free.ts"], cwd);
    const { stderr } = await user.run(["guard", "check"], { cwd });
    expect(stderr).toMatch(/Bo holds vendor\/lib\/\*\*.*Cy holds src\/free.ts/s);
  });

  it("keeps its remotes through export and restore, and no alias that was removed", async () => {
    const place = await newWorkplace(server);
    const { user, remote } = place;
    const repo = await user.repository("by path");
    const { slug } = await admin().call("ensure_project", { human_key: repo });
    const [first, second] = ["one", "two"].map((name) => remote.replace(".git", `-${name}.git`));
    await admin().call("join_checkout", { path: repo, remote: String(first) });
    await admin().call("join_checkout", {
      path: `${repo}2`,
      remote: String(second),
      remembered: slug,
    });
    await admin().call("remove_project_alias", { project_key: slug, path: repo });
    const env = { AGENT_MAIL_TOKEN: server.rootToken };
    await user.run(["export", "backup", "--project", slug], { env });
    await admin().call("delete_project", { project_key: slug });
    expect(await user.run(["restore", "backup"], { env })).toMatchObject({ code: 0 });

    const status = (project_key?: string) => admin().call("project_status", { project_key });
    await expect(status(repo)).rejects.toThrow("not found");
    for (const key of [first, second, `${repo}2`]) {
      expect(await status(key)).toMatchObject({ slug, paths: [`${repo}2`] });
    }
  });
});

it("gives a model no admin rights, and a session's command no overseer, with an admin key", async () => {
  const { user, repo } = await newWorkplace(server);
  const env = { AGENT_MAIL_TOKEN: server.rootToken };
  const letter = { sender_name: "overseer", to: ["Ada"], subject: "Hi", body_md: "Hi" };
  await using bridge = await openBridge(user, repo, env);
  const refusal = { refused: true, text: expect.stringContaining("FORBIDDEN") };
  expect(await bridge.call("send_message", letter)).toEqual(refusal);
  expect(await bridge.call("purge_old_messages", {})).toEqual(refusal);

  const send = (more = {}) =>
    user.run(["call", "send_message", JSON.stringify(letter)], {
      cwd: repo,
      env: { ...env, ...more },
    });
  expect((await send({ CODEX_THREAD_ID: "1" })).code).toBe(5);
  expect((await send()).code).toBe(0);
});

describe("the network", () => {
  /** A proxy that is the only way to the name mail.test, which it takes to the test's server. */
  async function forwardProxy() {
    const { hostname, port } = new URL(server.url);
    const agents: unknown[] = [];
    const tunnelled: string[] = [];
    const proxy = createServer((incoming, response) => {
      const { method, headers, url = "" } = incoming;
      agents.push(headers["user-agent"]);
      const path = url.replace("http://mail.test", "");
      const options = { hostname, port, path, method, headers, agent: false };
      incoming.pipe(
        request(options, (reply) =>
          reply.pipe(response.writeHead(reply.statusCode ?? 0, reply.headers)),
        ),
      );
    }).on("connect", (_, client) => {
      const onward = connect(Number(port), hostname).on("error", () => client.destroy());
      client.on("error", () => onward.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
      client.once("data", (bytes) => {
        tunnelled.push(String(bytes));
        agents.push(/^user-agent: (.*)\r$/im.exec(String(bytes))?.[1]);
      });
      client.pipe(onward).pipe(client);
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => proxy.close().closeAllConnections());
    return { agents, tunnelled, url: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` };
  }

  it("is reached through a proxy, by commands, MCP and sockets, unless it is this machine", async () => {
    const { user, repo, mailAda } = await newWorkplace(server);
    const { url, agents, tunnelled } = await forwardProxy();
    expect((await user.run(["agents"], { cwd: repo, env: { HTTP_PROXY: url } })).code).toBe(0);
    expect(agents).toEqual([]);

    const env = { AGENT_MAIL_URL: "http://mail.test", HTTP_PROXY: url };
    await using bridge = await openBridge(user, repo, env);
    expect((await bridge.call("list_agents", {})).text).toContain("Ada");
    const watch = user.start("agent-mail", ["watch", "--as", "Ada"], { cwd: repo, env });
    await expect.poll(() => tunnelled.join(), PATIENTLY).toContain("/inbox/wait");
    for (const subject of ["First", "Second"]) {
      await mailAda(subject);
      await expect.poll(() => watch.output.stdout, PATIENTLY).toContain(subject);
    }
    expect([...new Set(agents)]).toEqual([expect.stringMatching(/^agent-mail\//)]);
  });

  it("names Cloudflare's check for bots when that is what refused", async () => {
    const { user, repo } = await newWorkplace(server);
    const { url } = await startProxy(server.url, () => (response, exchange) => {
      response.setHeader("cf-ray", "1");
      replaced(403, "text/html", "<h1>Access denied</h1>")(response, exchange);
    });
    const { stderr } = await user.run(["agents"], { cwd: repo, env: { AGENT_MAIL_URL: url } });
    expect(stderr).toContain("Browser Integrity Check");
  });
});
