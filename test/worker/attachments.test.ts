import { env } from "cloudflare:workers";
import { createHash, randomBytes } from "node:crypto";
import { expect, it, vi } from "vitest";
import { projectWith, range, refused, stopClock, untilIdle } from "../support/api.ts";
import { keysInBucket } from "../support/stores.ts";

const MB = 1024 * 1024;
const hashOf = (bytes) => createHash("sha256").update(bytes).digest("hex");
const upload = ({ shared, slug }, body, args) =>
  shared.rest("upload_attachment", { project_key: slug, ...args }, { body });
const withoutLength = (bytes) => new Blob([bytes]).stream().pipeThrough(new TransformStream());

it.each([0, 100, 5 * MB, 11 * MB])(
  "carries %i bytes there and back, stored once",
  async (bytes) => {
    const project = await projectWith("ada", "bo");
    const content = Buffer.alloc(bytes, randomBytes(1021));
    const sha256 = hashOf(content);

    expect(await upload(project, withoutLength(content))).toEqual({ sha256, bytes });
    expect(await upload(project, content, { sha256 })).toEqual({ sha256, bytes });
    await project.ada.send(["bo"], { attachments: [{ name: "core.dump", sha256 }] });
    expect((await project.bo.inbox())[0].attachments).toEqual([
      { name: "core.dump", media_type: "application/octet-stream", bytes, sha256 },
    ]);
    expect(hashOf(await project.call("download_attachment", { sha256 }))).toBe(sha256);
    expect((await keysInBucket(project)).filter((key) => !key.includes("/git/"))).toHaveLength(1);
  },
);

it("takes 25 MB, and refuses more, or a wrong hash, leaving nothing behind", async () => {
  const project = await projectWith();
  const over = new Uint8Array(25 * MB + 1);

  await refused(upload(project, over), "LIMIT_EXCEEDED", "attachment_bytes");
  await refused(upload(project, withoutLength(over)), "LIMIT_EXCEEDED", "attachment_bytes");
  await refused(upload(project, "text", { sha256: hashOf("other") }), "INVALID_ARGUMENT", "hash");
  expect(await keysInBucket(project)).toEqual([]);
  expect((await upload(project, over.subarray(1))).bytes).toBe(25 * MB);
});

it("sends and reads small files over MCP", async () => {
  const { shared, slug } = await projectWith("ada");
  const call = (name, args) => shared.mcp(name, { project_key: slug, ...args });
  const send = (attachments) =>
    call("send_message", { sender_name: "ada", to: "ada", subject: "s", body_md: "", attachments });
  const { attachments } = await send([
    { name: "notes.txt", text: "\ufeff日本語\r\n" },
    { name: "dot.png", base64: "/9j/\n4A==", media_type: "image/png" },
    { name: "empty", text: "" },
  ]);
  const contents = await Promise.all(
    attachments.map(({ sha256 }) => call("get_attachment", { sha256 })),
  );

  expect(attachments.map(({ media_type }) => media_type)).toEqual([
    "text/plain",
    "image/png",
    "text/plain",
  ]);
  expect(contents).toMatchObject([
    { text: "\ufeff日本語\r\n" },
    { base64: "/9j/4A==" },
    { text: "" },
  ]);
  await refused(
    send([{ name: "big", text: "x".repeat(MB + 1) }]),
    "LIMIT_EXCEEDED",
    "inline_bytes",
  );
  await refused(
    send(range(21).map(() => ({ name: "a", text: "a" }))),
    "LIMIT_EXCEEDED",
    "attachments",
  );
  await refused(
    send([{ name: "../.bashrc", text: "a" }]),
    "INVALID_ARGUMENT",
    "without its folder",
  );
  await refused(send([{ name: "a" }]), "INVALID_ARGUMENT", "exactly one");
  await refused(send([{ name: "a", base64: "not base64!" }]), "INVALID_ARGUMENT", "base64");
});

it("points a large read, and attachment_paths, to the REST routes", async () => {
  const project = await projectWith("ada");
  const { sha256 } = await upload(project, new Uint8Array(MB + 1));

  await refused(
    project.call("get_attachment", { sha256 }),
    "LIMIT_EXCEEDED",
    `GET /v1/projects/${project.slug}/attachments/`,
  );
  await refused(
    project.ada.send(["ada"], { attachment_paths: ["/tmp/a.png"] }),
    "INVALID_ARGUMENT",
    "POST /v1/projects",
  );
});

it("never serves a file as a page", async () => {
  const { ada, shared, slug } = await projectWith("ada");
  const page = { name: "page.html", media_type: "text/html", text: "<script>alert(1)</script>" };
  const { attachments } = await ada.send(["ada"], { attachments: [page] });
  const { headers } = await shared.http(
    `/v1/projects/${slug}/attachments/${attachments[0].sha256}`,
  );

  expect(Object.fromEntries(headers)).toMatchObject({
    "content-type": "application/octet-stream",
    "content-disposition": expect.stringMatching(/^attachment/),
    "x-content-type-options": "nosniff",
  });
});

it("keeps one project's files from another that knows their hash", async () => {
  const [owner, other] = [await projectWith("ada"), await projectWith("ada")];
  const { sha256 } = await upload(owner, "private");

  await refused(other.call("download_attachment", { sha256 }), "NOT_FOUND");
  await refused(
    other.ada.send(["ada"], { attachments: [{ name: "a", sha256 }] }),
    "NOT_FOUND",
    "Upload",
  );
  expect(await other.ada.inbox()).toEqual([]);
});

it("deletes, unprompted, what no message took, as after a refused send", async () => {
  stopClock();
  const project = await projectWith("ada");
  const { sha256 } = await upload(project, "forgotten");
  await refused(
    project.ada.send(["nobody"], { attachments: [{ name: "a", text: "refused" }] }),
    "RECIPIENT_NOT_FOUND",
  );
  await project.ada.send(["ada"], { attachments: [{ name: "a", text: "kept" }] });
  await untilIdle(project);

  expect(await keysInBucket(project, "attachments/")).toEqual([
    expect.stringContaining(hashOf("kept")),
  ]);
  await refused(project.call("get_attachment", { sha256 }), "NOT_FOUND");
});

it("refuses a send whose file can't be stored, while plain mail flows", async () => {
  const { ada } = await projectWith("ada");
  vi.spyOn(env.ARCHIVE, "put").mockRejectedValue(new Error("R2 is down"));

  await expect(
    ada.send(["ada"], { attachments: [{ name: "a", text: "a" }] }),
  ).rejects.toMatchObject({ retryable: true });
  await refused(
    ada.send(["ada"], { attachments: [{ name: "a", sha256: hashOf("a") }] }),
    "NOT_FOUND",
  );
  expect((await ada.send(["ada"])).id).toBe(1);
});
