import { expect, it } from "vitest";
import { ORIGIN, range } from "../support/api.ts";
import { projectWithReceiver } from "../support/mock-receiver.ts";

const LURE =
  "@everyone <!channel> <@1> <#2> [a](https://bad.example) <https://bad.example|a> www.bad.example bad。example 10.0.0.1 mailto:a@b.example\u202e";

/** What a chat webhook for the overseer is sent for one message, and the link that it should have. */
async function chat(format, message, args = {}) {
  const { ada, add, slug } = await projectWithReceiver();
  const hook = await add({ format, agent: "overseer", ...args });
  const { id } = await ada.send(["overseer"], { subject: "May I deploy?", ...message });
  const [request] = await hook.drained();
  return { ...request, slug, link: `${ORIGIN}/#/p/${slug}/messages/${id}` };
}

it("tells Slack the sender, the subject and a link", async () => {
  const { body, link, slug } = await chat("slack", { subject: "This & that?" });
  const heading = `ada to overseer in ${slug}`;

  expect(JSON.parse(body)).toMatchObject({
    text: `${heading}: This &amp; that?`,
    blocks: [
      { type: "section", text: { type: "plain_text", text: `${heading}\nThis & that?` } },
      { type: "context", elements: [{ type: "mrkdwn", text: `<${link}|Open in Agent Mail>` }] },
    ],
  });
});

it("tells Discord the same, with mentions and previews off", async () => {
  const { body, link, url } = await chat("discord", { subject: "# Big *news*" });

  expect(url.search).toBe("?wait=true");
  expect(JSON.parse(body)).toEqual({
    content: `**ada to overseer in srv\\-app**\n\\# Big \\*news\\*\n<${link}>`,
    allowed_mentions: { parse: [] },
    flags: 4,
  });
});

it("tells ntfy the same, at the message's importance", async () => {
  const { body, link, url, slug } = await chat("ntfy", { importance: "urgent", bcc: ["cy"] });

  expect(body).toBe("May I deploy?");
  expect(Object.fromEntries(url.searchParams)).toEqual({
    title: `ada to overseer in ${slug} (urgent)`,
    click: link,
    priority: "5",
  });
});

it.each(["slack", "discord", "ntfy"])("lets no agent link or mention in %s", async (format) => {
  const message = { subject: LURE, body_md: `${LURE}\n${LURE}` };
  const { body, link } = await chat(format, message, { include_bodies: true });
  const theirs = body.replace(new RegExp(`<${link}[^>]*>`), "");

  expect(theirs).toContain("everyone");
  expect(theirs).not.toMatch(/[@<\u202e。]|:\/\/|\w\.\w|mailto:/);
});

it.each(["😀", "語", "*", "&"])("keeps a long text of %s within each limit", async (character) => {
  const message = { subject: character.repeat(200), body_md: character.repeat(9000) };
  const sent = async (format) => (await chat(format, message, { include_bodies: true })).body;
  const texts = JSON.parse(await sent("slack")).blocks.flatMap(({ text }) => text?.text ?? []);
  const { content } = JSON.parse(await sent("discord"));

  expect(texts).toHaveLength(2);
  for (const text of texts) expect(text.length).toBeLessThanOrEqual(3000);
  expect(content.length).toBeLessThanOrEqual(2000);
  expect([...texts, content].every((text) => text.isWellFormed())).toBe(true);
  expect(Buffer.byteLength(await sent("ntfy"))).toBeLessThanOrEqual(4096);
});

it("sends Slack one message a second, and only mail unless asked for more", async () => {
  const { ada, add } = await projectWithReceiver();
  const hook = await add({ format: "slack" });
  await ada.reserve(["a.ts"]);
  for (const _ of range(3)) await ada.send(["bo"]);

  const times = (await hook.drained()).map(({ atMs }) => atMs);
  expect(times).toHaveLength(3);
  for (const at of [1, 2]) expect(times[at] - times[at - 1]).toBeGreaterThanOrEqual(1000);
});

it("words an event that is not mail, and keeps the address's own settings", async () => {
  const { ada, add, slug } = await projectWithReceiver();
  const url = "http://127.0.0.1:0/s3cret-path-0?priority=1";
  const hook = await add({ url, format: "ntfy", events: ["task.died"] });
  const { id } = await ada.send(["queue:build"], { max_attempts: 1 });
  const { task } = await ada.call("claim_task", { queue: "build" });
  await ada.call("finish_task", { claim_id: task.claim_id, error: "Out of disk" });

  const [request] = await hook.drained();
  expect(request.body).toMatch(new RegExp(`^#${id}, queue build, .*Out of disk`));
  expect(request.url.searchParams.get("title")).toContain(`died in ${slug}`);
  expect(request.url.searchParams.getAll("priority")).toEqual(["1"]);
});
