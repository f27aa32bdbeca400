import { runInDurableObject } from "cloudflare:test";
import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  columnsOf,
  logPathsAmong,
  messagePath,
  parseLogFile,
  parseMessageFile,
} from "../../git/archive-format.ts";
import { client, keyFor, projectWith, range, unique } from "../support/api.ts";
import { Clone, cloneOf, pkt } from "../support/git.ts";
import { seeded } from "../support/seed.ts";

function inSql(project, query) {
  return runInDurableObject(project.stub(), (_, { storage }) => storage.sql.exec(query).toArray());
}

function logOf({ files }) {
  return logPathsAmong([...files.keys()]).flatMap((path) => parseLogFile(files.get(path)));
}

describe("a clone", () => {
  it("holds each message exactly, where its line in the log says", async () => {
    const project = await projectWith("ada", "bo", "cy");
    const body_md = "\ufeffone\r\ntwo\0\n---\n\nid: 2\n日本 ";
    const sent = await project.ada.send(["bo"], { bcc: ["cy"], subject: "a: #b", body_md });
    const clone = await cloneOf(project);
    const { data } = logOf(clone).find(({ type }) => type === "message.sent");

    expect(parseMessageFile(clone.files.get(messagePath(data)))).toMatchObject({
      frontMatter: { id: sent.id, from: "ada", to: ["bo"], bcc: ["cy"], subject: "a: #b" },
      body: body_md,
    });
  });

  it("holds every column of every event", async () => {
    const project = await projectWith("ada", "bo");
    const clone = await cloneOf(project);
    for (const _ of range(3)) {
      await project.ada.sendBatch(
        range(70).map(() => ({ to: "ada", bcc: "bo", subject: "é\u2028", body_md: "b" })),
      );
      await clone.fetch();
    }
    await project.bo.call("mark_message_read", { message_id: 1 });
    await clone.fetch();

    expect(logOf(clone).map(columnsOf)).toEqual(await inSql(project, "select * from events"));
  });

  it("holds the latest profile of an agent and state of a reservation", async () => {
    const project = await projectWith("ada");
    await project.ada.reserve(["src/app.ts"], { reason: "bd-1" });
    const clone = await cloneOf(project);
    await project.call("register_agent", { name: "ada", program: "codex", model: "large" });
    await project.ada.release();
    await clone.fetch();
    const read = (path) => JSON.parse(clone.files.get(path));

    expect(read("agents/00/00/01-ada.json")).toMatchObject({ agent: "ada", program: "codex" });
    expect(read("reservations/00/00/00/01-src-app-ts.json")).toMatchObject({
      agent: "ada",
      reason: "bd-1",
      state: "released",
    });
  });

  it("has the line but no file for a message that is gone", async () => {
    const project = await projectWith("ada");
    await project.ada.send(["ada"]);
    await inSql(project, "delete from messages");
    const clone = await cloneOf(project);

    expect(clone.messagePaths).toEqual([]);
    expect(logOf(clone).at(-1).type).toBe("message.sent");
  });

  it("describes an event of a type that it does not know", async () => {
    const project = await projectWith("ada");
    const clone = await cloneOf(project);
    await project.ada.send(["ada"]);
    await inSql(project, "update events set type = 'parcel.picked_up' where type = 'message.sent'");
    await clone.fetch();

    expect(clone.commits[0].text).toMatch(/\nauthor ada <.*\n\nada: parcel 1 picked up\n$/s);
  });

  it("is sent whole to a client that can't take deltas against what it has", async () => {
    const project = await projectWith("ada");
    const clone = await cloneOf(project);
    await project.ada.send(["ada"]);

    expect(await clone.fetch("side-band-64k")).toHaveLength(clone.objects.size);
    expect(await clone.fetch("side-band-64k")).toEqual([]);
  });
});

it("lists an agent's commits in whois, and reveals no bcc recipient", async () => {
  const project = await projectWith("ada", "bo", "cy");
  const clone = await cloneOf(project);
  const { id } = await project.ada.send(["bo"], { bcc: ["cy"], subject: "Plan" });
  await project.cy.call("mark_message_read", { message_id: id });
  await clone.fetch();
  const recent = async (agent, args) => (await agent.call("whois", args)).recent_commits;

  expect(await recent(project.ada)).toMatchObject([
    { hexsha: clone.head, summary: "ada to bo: Plan" },
    { summary: "ada joined (test, none)" },
  ]);
  expect(await recent(project.ada, { commit_limit: 1 })).toHaveLength(1);
  expect(await recent(project.cy)).toMatchObject([{ summary: "cy joined (test, none)" }]);
});

describe("requests", () => {
  const post = (project, body, headers) =>
    project.admin.http(`/v1/projects/${project.slug}/archive.git/git-upload-pack`, {
      method: "POST",
      body,
      headers,
    });

  it("need an admin key of that project's workspace", async () => {
    const project = await projectWith("ada");
    const { head } = await cloneOf(project);
    const other = await project.shared.rest("ensure_project", { human_key: "/srv/other" });
    const refusals = [
      [client(undefined), 401],
      [project.shared, 403],
      [await project.key({ role: "admin", project: other.slug }), 403],
      [await keyFor({ workspace: unique("ws"), role: "admin" }), 404],
    ];
    for (const [connection, status] of refusals) {
      const clone = new Clone(connection, project.slug);
      await expect(clone.advertised()).rejects.toMatchObject({ status });
      await expect(clone.request(head)).rejects.toMatchObject({ status });
    }
  });

  it("never fail on the server, whatever their bytes", async () => {
    const project = await projectWith("ada");
    const { head } = await cloneOf(project);
    const lines = [`want ${head}`, `have ${head}`, `want ${"0".repeat(40)}`, "done", "deepen 1"];
    const piece = fc.oneof(
      fc.constantFrom("0000", "0001", "0004", "ffff", ...lines.map(pkt)),
      fc.string({ unit: "binary" }),
    );
    const encoding = fc.constantFrom("identity", "identity", "gzip");
    const property = fc.asyncProperty(fc.array(piece), encoding, async (pieces, name) => {
      const response = await post(project, pieces.join(""), { "content-encoding": name });
      expect([200, 400]).toContain(response.status);
      expect(Buffer.from(await response.arrayBuffer()).includes("INTERNAL")).toBe(false);
    });
    await fc.assert(property, seeded(200));
  });

  it("are limited in size, zipped or not", async () => {
    const project = await projectWith();
    const large = Buffer.alloc(5_000_000, "0");

    expect((await post(project, large)).status).toBe(413);
    expect((await post(project, gzipSync(large), { "content-encoding": "gzip" })).status).toBe(413);
  });
});
