import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, it } from "vitest";
import { messagePath, parseMessageFile } from "../../git/archive-format.ts";
import { clientFor } from "../support/requests.ts";
import { sharedServer } from "../support/shared-server.ts";

const run = promisify(execFile);

const server = await sharedServer();
let folder: string;

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), "agent-mail-clones-"));
});

afterAll(() => rm(folder, { recursive: true, force: true }));

/** Stock git with none of the developer's settings, checking every object that it receives. */
async function git(cwd: string, ...args: string[]): Promise<string> {
  const env = { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: "1", LC_ALL: "C" };
  const settings = ["transfer.fsckObjects=true", "user.name=Test", "user.email=test@example.com"];
  const { stdout, stderr } = await run("git", [...settings.flatMap((s) => ["-c", s]), ...args], {
    cwd,
    env: { ...env, GIT_TERMINAL_PROMPT: "0" },
  });
  return stdout + stderr;
}

async function projectWith(...names: string[]) {
  const admin = clientFor((path, init) => fetch(server.url + path, init), server.rootToken);
  const { slug } = await admin.rest("ensure_project", { human_key: `p-${crypto.randomUUID()}` });
  const call = (operation, args) => admin.rest(operation, { project_key: slug, ...args });
  for (const name of names) await call("register_agent", { name, program: "test", model: "none" });
  const bare = `${server.url}/v1/projects/${slug}/archive.git`;
  const url = (key = server.rootToken) => bare.replace("://", `://git:${key}@`);
  return {
    call,
    bare,
    url,
    send: (args = {}) =>
      call("send_message", {
        sender_name: names[0],
        to: names.slice(-1),
        subject: "Subject",
        body_md: "Body",
        ...args,
      }),
    async clone(...flags: string[]) {
      const path = join(folder, crypto.randomUUID());
      await git(folder, "clone", ...flags, url(), path);
      return path;
    },
  };
}

async function expectSound(clone: string): Promise<void> {
  expect(await git(clone, "fsck", "--strict", "--full", "--no-progress")).toBe("");
  expect(await git(clone, "status", "--porcelain")).toBe("");
}

/** Fetches, and gives the number of objects that the server sent. */
async function objectsFetched(clone: string): Promise<number> {
  const output = await git(clone, "-c", "fetch.unpackLimit=1", "fetch", "--progress");
  return Number(/Receiving objects: 100% \((\d+)/.exec(output)?.[1] ?? 0);
}

it("clones a message right after it is sent, byte for byte", async () => {
  const project = await projectWith("ada", "bo");
  const body_md = "one\r\ntwo\nthree";
  const { id } = await project.send({ subject: "Login plan", body_md });
  const clone = await project.clone("-c", "core.autocrlf=true");
  const file = await readFile(join(clone, messagePath({ id, subject: "Login plan" })), "utf8");

  expect(parseMessageFile(file)).toMatchObject({ frontMatter: { from: "ada" }, body: body_md });
  expect(await git(clone, "branch", "--show-current")).toBe("main\n");
  await expectSound(clone);
});

it("brings only what is new to a second fetch, and says who did what", async () => {
  const project = await projectWith("ada", "bo");
  const clone = await project.clone();
  for (let round = 0; round < 60; round += 1) {
    await project.send();
    await git(clone, "ls-remote");
  }
  await git(clone, "pull");
  await project.send({ subject: "The last word" });
  const sent = await objectsFetched(clone);
  const added = await git(clone, "rev-list", "--objects", "main..origin/main");

  expect(sent).toBe(added.trimEnd().split("\n").length);
  expect(await objectsFetched(clone)).toBe(0);
  expect(await git(clone, "log", "-1", "--format=%an|%B", "origin/main")).toBe(
    "ada|ada to bo: The last word\n\n",
  );
  await expectSound(clone);
  await expectSound(await project.clone());
});

it("negotiates over several zipped rounds with a client that has commits of its own", async () => {
  const project = await projectWith("ada");
  const clone = await project.clone();
  for (let own = 0; own < 120; own += 1) await git(clone, "commit", "--allow-empty", "-m", "Own");
  await project.send();
  const sent = await objectsFetched(clone);
  const added = await git(clone, "rev-list", "--objects", "main..origin/main");
  expect(sent).toBe(added.trimEnd().split("\n").length);

  // To another project every one of these commits is unknown, as after an erasure.
  await git(clone, "fetch", (await projectWith("bo")).url(), "main:other");
  expect(await git(clone, "log", "--format=%b", "other")).toContain("bo joined");
  await expectSound(clone);
});

it("takes the key as a bearer too, and refuses any key but an admin's", async () => {
  const { bare, url } = await projectWith("ada");
  const header = `http.extraHeader=Authorization: Bearer ${server.rootToken}`;

  expect(await git(folder, "-c", header, "ls-remote", bare)).toContain("refs/heads/main");
  await expect(git(folder, "clone", bare)).rejects.toThrow("could not read Username");
  await expect(git(folder, "clone", url("wrong"))).rejects.toThrow("Authentication failed");
  await expect(git(folder, "clone", url(server.agentKey))).rejects.toThrow("the admin role");
});

it("refuses a push and a shallow clone in words that git shows", async () => {
  const project = await projectWith("ada");
  const clone = await project.clone();
  await git(clone, "commit", "--allow-empty", "-m", "Forged");

  await expect(git(clone, "push")).rejects.toThrow("remote: FORBIDDEN: The archive is read-only");
  await expect(project.clone("--depth=1")).rejects.toThrow("does not support shallow");
});

it("makes safe paths and commits of hostile names", async () => {
  const names = ["CON", "nul.txt", "a.", "git.git", "x".repeat(64)];
  const subjects = [
    ...["../../.git/config", ".git", "AUX", "aux", "a\\b:c*?", "trailing. ", "💌".repeat(200)],
    ...["x\nparent 0\n\nforged", "nul\0byte", "\u001b[2Jclear", "\u202egnp.exe"],
  ];
  const project = await projectWith(...names);
  const clone = await project.clone("-c", "core.protectNTFS=true", "-c", "core.protectHFS=true");
  for (const [index, subject] of subjects.entries()) {
    await project.send({ subject, sender_name: names[index % names.length], thread_id: "CON" });
    await git(clone, "pull");
  }
  await project.call("file_reservation_paths", { agent_name: "CON", paths: [".git/**", "PRN"] });
  await git(clone, "pull");
  const paths = (await git(clone, "ls-files", "*/*")).trimEnd().split("\n");

  expect(paths.filter((path) => path.startsWith("messages/"))).toHaveLength(subjects.length);
  for (const path of paths) expect(path).toMatch(/^[a-z]+(\/\d\d)+[-a-z0-9]{0,41}\.[a-z]+$/);
  expect(await git(clone, "log")).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  await expectSound(clone);
});

it("carries on from the same history after the server is killed", async () => {
  const project = await projectWith("ada");
  const clone = await project.clone();
  await project.send({ body_md: crypto.getRandomValues(Buffer.alloc(60_000)).join("") });
  await server.stop("SIGKILL");
  await server.restart();

  expect(await git(clone, "pull", "--ff-only", "--quiet")).toBe("");
  expect(await git(clone, "ls-files", "messages")).toBe("messages/00/00/00/01-subject.md\n");
  await expectSound(clone);
});
