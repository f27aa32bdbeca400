import { expect, it } from "vitest";
import { projectWith, refused } from "../support/api.ts";

it("pages the log newest first, with no gap", async () => {
  const project = await projectWith("ada", "bo");
  await project.ada.send(["bo"]);
  const first = await project.call("list_recent_events", { limit: 2 });
  const rest = await project.call("list_recent_events", first.next);

  expect(rest.has_more).toBe(false);
  expect([...first.result, ...rest.result].reverse()).toEqual(
    (await project.call("list_events")).result,
  );
});

it("lists what concerns an agent for any key, and gives no bcc away", async () => {
  const project = await projectWith("ada", "bo", "cy");
  const open = await project.ada.send(["cy"]);
  await project.ada.send(["bo"]);
  const hidden = await project.ada.send(["bo"], { bcc: ["cy"] });
  await project.cy.call("mark_message_read", { message_id: hidden.id });
  await project.key({ agent: "cy" });
  const about = async (key, name = "CY") =>
    (await key.rest("list_recent_events", { project_key: project.slug, about: name })).result.map(
      ({ type, id }) => `${type} ${id ?? ""}`.trim(),
    );

  const visible = [`message.sent ${open.id}`, "agent.registered"];
  expect(await about(project.shared)).toEqual(visible);
  expect(await about(await project.key({ agent: "bo" }))).toEqual(visible);
  expect(await about(project.admin)).toEqual([
    `message.read ${hidden.id}`,
    `message.sent ${hidden.id}`,
    ...visible,
  ]);
  await refused(about(project.admin, "nobody"), "NOT_FOUND");
});
