import { env } from "cloudflare:workers";
import { describe, expect, it, vi } from "vitest";
import { limits } from "../../contract/limits.ts";
import { ids, profile, projectWith, range, refused, stopClock, untilIdle } from "../support/api.ts";
import { cloneOf } from "../support/git.ts";
import { eventually } from "../support/sockets.ts";

// Every test in workerd fails if it passes one of Cloudflare's limits. These try hardest to.

const longName = (index) => `agent-${index}-`.padEnd(64, "x");

/** As many of `unit` as fit in `bytes`, when each is written as `spelling`. */
function filled(unit, bytes, spelling = unit) {
  return unit.repeat(Math.floor(bytes / Buffer.byteLength(spelling)));
}

function largestContent(unit) {
  const inJson = JSON.stringify(unit).slice(1, -1);
  return {
    subject: filled(unit, 200),
    body_md: `${filled(unit, limits.body_bytes.max - 7)} needle`,
    payload: { a: `${filled(unit, limits.payload_bytes.max - 17, inJson)} last pin` },
  };
}

function files() {
  return range(limits.attachments.max).map((index) => ({ name: "a.txt", text: String(index) }));
}

/** Projects beside `project`, each with one agent of this name. */
async function neighbours(project, count, agent_name) {
  const slugs = range(count).map((index) => `near-${index}`);
  for (const human_key of slugs) {
    await project.shared.rest("macro_start_session", { ...profile, human_key, agent_name });
  }
  return slugs;
}

describe("the largest message", () => {
  it.each([
    ["one-letter words", "a "],
    ["CJK", "漢"],
    ["letters between CJK", "a漢"],
    ["the densest terms", "a©"],
    ["control characters", "\u0001"],
  ])("of %s is archived, and indexed to its last word", async (_, unit) => {
    const project = await projectWith("ada");
    const content = largestContent(unit);
    const { id } = await project.ada.send(["ada"], content);

    expect(ids(await project.ada.search('body:needle payload:"last pin"'))).toEqual([id]);
    const { files, messagePaths } = await cloneOf(project);
    expect(files.get(messagePaths[0]).endsWith(content.body_md)).toBe(true);
  });
});

it("indexes every word of a payload that has no two alike, beside the densest body", async () => {
  const { ada } = await projectWith("ada");
  const han = (index) => String.fromCodePoint(0x3400 + (index % 0x6c00));
  const words = range(43_000).map((index) => index.toString(36) + han(index));
  const payload = { a: `${words.join("")} pin` };
  const { id } = await ada.send(["ada"], { ...largestContent("a©"), payload });

  expect(ids(await ada.search("needle pin"))).toEqual([id]);
});

it("indexes, pages, archives and deletes a backlog of the largest messages", async () => {
  stopClock();
  const project = await projectWith("ada");
  const messages = range(7).map(() => ({ to: ["ada"], ...largestContent("lengthy-".repeat(9)) }));
  for (const _ of range(6)) await project.ada.sendBatch(messages);

  const page = await project.ada.call("fetch_inbox", { limit: 1000, include_bodies: true });
  expect(page.has_more).toBe(true);
  // One search indexes only so much of a backlog, and then asks to be repeated.
  const search = () => project.ada.search("needle", { limit: 1 });
  const hits = await search().catch((error) => {
    expect(error).toMatchObject({ code: "SEARCH_UNAVAILABLE", retryable: true });
    return search();
  });
  expect(hits).toHaveLength(1);
  expect((await cloneOf(project)).messagePaths).toHaveLength(42);
  await project.admin.rest("delete_project", { project_key: project.slug });
  await untilIdle(project);
  expect((await env.ARCHIVE.list({ prefix: project.stub().name })).objects).toEqual([]);
});

it("takes a full batch from as many senders, with every recipient and attachment", async () => {
  const project = await projectWith();
  const names = range(limits.batch_messages.max).map(longName);
  for (const name of names) await project.join(name);
  const messages = names.map((sender_name) => ({ sender_name, to: names, payload: {} }));
  messages[0].attachments = files();

  const sent = await project.call("send_message_batch", { messages, idempotency_key: "batch" });

  expect(sent.count).toBe(names.length);
});

it("mails as many other projects as a call may, and refuses a batch whose result can't be kept", async () => {
  const project = await projectWith("ada");
  const slugs = await neighbours(project, limits.other_projects.max, "bo");
  const held = range(limits.batch_recipients.max / limits.batch_messages.max - slugs.length);
  const to = [...slugs.map((slug) => `bo@${slug}`), ...held.map(longName)];
  const send = (count) =>
    project.ada.sendBatch(
      range(count).map(() => ({ to, payload: {}, hold_seconds: 60 })),
      { idempotency_key: "batch" },
    );

  await refused(send(limits.batch_messages.max), "LIMIT_EXCEEDED", "result_bytes");
  expect(await send(40)).toEqual(await send(40));

  const inbox = { project_key: slugs.at(-1), agent_name: "bo", limit: 1000 };
  expect((await project.shared.rest("fetch_inbox", inbox)).result).toHaveLength(40);
});

it("delivers a backlog of mail with attachments to another project", async () => {
  stopClock();
  const project = await projectWith("ada");
  const [slug] = await neighbours(project, 1, "bo");
  const { attachments: stored } = await project.ada.send(["ada"], { attachments: files() });
  const attachments = stored.map(({ name, sha256 }) => ({ name, sha256 }));
  const head = env.ARCHIVE.head.bind(env.ARCHIVE);
  const uid = project.stub().name;
  const backlog = 52;
  let stalled = true;
  vi.spyOn(env.ARCHIVE, "head").mockImplementation(async (key) => {
    while (stalled && !key.startsWith(uid)) await scheduler.wait(10);
    return head(key);
  });
  const sends = range(backlog).map(() => project.ada.send([`bo@${slug}`], { attachments }));
  await eventually(async () =>
    expect((await project.call("project_status")).outbox).toMatchObject([{ waiting: backlog }]),
  );

  stalled = false;
  await Promise.all(sends);
  await untilIdle(project);

  const inbox = { project_key: slug, agent_name: "bo", limit: 1000 };
  expect((await project.shared.rest("fetch_inbox", inbox)).result).toHaveLength(backlog);
});

it("stores the largest attachment, and one that several callers upload at once", async () => {
  const project = await projectWith();
  async function upload(body) {
    const path = `/v1/projects/${project.slug}/attachments`;
    return (await project.shared.http(path, { method: "POST", body })).json();
  }

  const { max } = limits.attachment_bytes;
  expect(await upload(new Uint8Array(max))).toMatchObject({ bytes: max });
  const racing = await Promise.all(range(8).map(() => upload("the same")));
  // One that loses the race while the winner's write is still under way is told to try again.
  const settled = racing.map((answer) => (answer.error?.retryable ? upload("the same") : answer));
  expect(await Promise.all(settled)).toMatchObject(range(8).map(() => ({ bytes: 8 })));
});

it("refuses to hand over more reservations than its answer can list, and moves none", async () => {
  const project = await projectWith("ada", "bo");
  const reason = "漢".repeat(limits.note_characters.max);
  const paths = (folder) => range(600).map((index) => `${folder}/${index}.ts`);
  for (const folder of ["a", "b"]) {
    await project.ada.reserve(paths(folder), { reason, idempotency_key: folder });
  }
  const transfer = (args) =>
    project.ada.call("transfer_file_reservations", { to_agent: "bo", ...args });

  await refused(transfer({ idempotency_key: "all" }), "LIMIT_EXCEEDED", "result_bytes");

  expect(await transfer({ paths: paths("a") })).toMatchObject({ transferred: 600 });
});
